"""Log formats: each line is one row, and each field is a column's value."""

import gzip

import pytest

COMMON = '192.0.2.7 - ann [09/Jan/2026:10:00:00 +0000] "GET /a?b=1 HTTP/1.1" 200 {size}'
ALB = (
    "https 2026-01-09T10:00:00.186641Z app/shop/50dc6c495c0c9188 192.0.2.7:2817 10.0.0.1:80 "
    "0.086 0.048 0.037 200 200 34 366 "
    '"GET https://example.com:443/a HTTP/1.1" "curl/8.5 (x; y)" ECDHE-RSA-AES128-GCM-SHA256 TLSv1.2 '
    'arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/shop/73e2d6bc24d8a067 "Root=1-5833-1d84" '
    '"example.com" "arn:aws:acm:us-east-1:123456789012:certificate/1234" '
    '1 2026-01-09T09:59:59.364000Z "forward" "-" "-" '
    '"10.0.0.1:80" "200" "-" "-"'
)
NLB = (
    "tls 2.0 2026-01-09T10:00:00 net/shop/c6e77e28c25b2234 g3d4b5e8bb8464cd 192.0.2.7:51341 10.0.0.1:443 5 2 98 246 - "
    "arn:aws:acm:us-east-1:123456789012:certificate/1234 - "
    "ECDHE-RSA-AES128-SHA tlsv12 - example.com - - - 2026-01-09T09:59:59"
)
S3_ACCESS = (
    f"{'79a5' * 16} shop [09/Jan/2026:10:00:00 +0000] 192.0.2.7 {'79a5' * 16} 3E57427F3EXAMPLE REST.GET.OBJECT a/b.png "
    '"GET /shop/a/b.png HTTP/1.1" 200 - {size} 113 7 6 "-" "curl/8.5 (x; y)" - s9lzHYrFp76ZVxRcpX9= SigV4 '
    "ECDHE-RSA-AES128-GCM-SHA256 AuthHeader shop.s3.us-east-1.amazonaws.com TLSv1.2 - -"
)
CLOUDFRONT = [
    "#Version: 1.0",
    "#Fields: date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(User-Agent)",
]
EDGE = "2026-01-09\t10:00:00\tLAX1\t{size}\t192.0.2.7\tGET\td111.cloudfront.net\t/a\t200\tcurl/8.5"
FLOW = [
    "version account-id interface-id srcaddr dstaddr srcport dstport protocol "
    "packets bytes start end action log-status",
    "2 012345678901 eni-1 192.0.2.7 10.0.0.1 20641 22 6 20 4249 1767952800 1767952860 ACCEPT OK",
    "2 012345678901 eni-2 - - - - - - - 1767952800 1767952860 - NODATA",
]


def sized(line):
    return [line.format(size=2326), line.format(size="-")]


# The lines, how many are rows, values of every row, and values of some row.
LOGS = {
    "apache-common": (sized(COMMON), 2, {"192.0.2.7", "ann", "200"}, {"2326"}),
    "apache-combined": (sized(COMMON + ' "-" "curl/8.5 (x; y)"'), 2, {"192.0.2.7", "200", "curl/8.5 (x; y)"}, {"2326"}),
    "syslog": (
        ["Jan  9 10:00:00 web1 sshd[42]: Accepted key, port 22", "Jan  9 10:00:01 web1 kernel: link up"],
        2,
        {"web1"},
        {"sshd", "42", "Accepted key, port 22", "link up"},
    ),
    "alb": (
        [ALB, f"{ALB} TID_1", f'{ALB} TID_2 "-" "-" "-"', f'{ALB} TID_3 "-" "-" "-" "not yet invented"'],
        4,
        {"192.0.2.7", "2817", "0.086", "366", "curl/8.5 (x; y)", "forward"},
        {"TID_1", "TID_2", "TID_3"},
    ),
    "nlb": ([NLB, NLB], 2, {"192.0.2.7", "246", "tlsv12", "example.com"}, set()),
    "s3-access": (sized(S3_ACCESS), 2, {"shop", "REST.GET.OBJECT", "a/b.png", "113", "TLSv1.2"}, {"2326"}),
    "cloudfront": (CLOUDFRONT + sized(EDGE), 2, {"2026-01-09", "LAX1", "/a", "200", "curl/8.5"}, {"2326"}),
    "vpc-flow": (FLOW, 2, {"012345678901", "1767952860"}, {"192.0.2.7", "4249", "ACCEPT", "NODATA"}),
}


def assert_log_read(rows, name):
    _, count, in_every_row, in_some_row = LOGS[name]
    values = [{str(value) for value in row.values()} for row in rows]
    assert len(values) == count
    assert in_every_row <= set.intersection(*values)
    assert in_some_row <= set.union(*values)


def packed(name):
    return gzip.compress("".join(f"{line}\n" for line in LOGS[name][0]).encode())


@pytest.mark.parametrize("name", LOGS)
def test_log(lake, name):
    lake.register({"t/p=1/a.log.gz": packed(name)})
    assert_log_read(lake.rows(), name)


@pytest.mark.parametrize(
    ("name", "service", "file"),
    [
        ("alb", "elasticloadbalancing", "app.shop.50dc6c495c0c9188_20260109T1000Z_192.0.2.1_20sg8hgm"),
        ("vpc-flow", "vpcflowlogs", "fl-1234abcd_20260109T1000Z_fe123456"),
    ],
    ids=["alb", "vpc-flow"],
)
def test_log_where_aws_delivers_it(lake, name, service, file):
    folder = f"AWSLogs/123456789012/{service}/eu-west-1/2026/01/09"
    lake.register({f"{folder}/123456789012_{service}_eu-west-1_{file}.log.gz": packed(name)})
    [table] = lake.tables()
    assert_log_read(lake.rows(table, where="year = '2026' AND month = '01' AND day = '09'"), name)


def test_fields_stay_aligned_and_messages_whole(lake):
    agent = 'Mozilla/5.0 (Tablet 10" wide) B/1.0'
    message = '{"code":200,"msg":"all good"}'
    classic = "2026-01-09T10:00:00.1Z shop 192.0.2.7:2817 10.0.0.1:80 0.1 0.2 0.3 200 200 0 29"
    lines = {
        "access": S3_ACCESS.format(size=1).replace("curl/8.5 (x; y)", agent) + " eu-west-1",
        "alb": f'{ALB} TID_1 "-" "-" "-" 10.0.0.9 - Timeout',
        "classic": f'{classic} "GET http://a/ HTTP/1.1" "{agent}" DHE-RSA TLSv1.2',
        "export": f"2026-01-09T10:00:00.000Z {message}",
    }
    lake.register({f"{table}/p=1/a.gz": gzip.compress(f"{line}\n{line}\n".encode()) for table, line in lines.items()})
    for table, expected in {
        "access": {"useragent": agent, "sigv": "SigV4", "sourceregion": "eu-west-1"},
        "alb": {"ip_address": "10.0.0.9", "target_error_code": "-", "elb_error_code": "Timeout"},
        "classic": {"user_agent": agent, "sent_bytes": 29, "ssl_protocol": "TLSv1.2"},
        "export": {"timestamp": "2026-01-09T10:00:00.000Z", "message": message},
    }.items():
        lake.assert_rows([expected] * 2, table, select=", ".join(expected))
