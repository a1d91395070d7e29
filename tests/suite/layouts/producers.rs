//! What each common producer writes, with no configuration and with its preset, in both orders of arrival.

use super::{
    lake::{File, Lake, gzip, in_both_orders, in_order, parquet},
    source,
};

const JSON: &[u8] = b"{\"id\":1,\"customer\":\"7\"}\n{\"id\":2,\"customer\":\"8\"}\n";
const UUID: &str = "0f8fad5b-d9cb-469f-a165-70867728950e";
const ACCOUNT: &str = "AWSLogs/012345678901";

const TRAIL: &str = r#"{"Records":[{"eventVersion":"1.09","userIdentity":{"type":"AWSService"},"eventTime":"2024-09-05T10:00:00Z","eventSource":"sts.amazonaws.com","eventID":"e1","eventName":"AssumeRole","awsRegion":"eu-west-1","requestParameters":{"a":1}}]}"#;
const ALB: &str = "https 2024-09-05T10:00:00.000000Z app/shop/1a2b 192.0.2.1:4000 10.0.0.1:80 0.000 0.010 0.000 200 200 30 400 \
    \"GET https://shop.example:443/ HTTP/1.1\" \"curl/8\" ECDHE-RSA-AES128-GCM-SHA256 TLSv1.2 arn:target \"Root=1-a-b\" \
    \"shop.example\" \"arn:certificate\" 1 2024-09-05T09:59:59.990000Z \"forward\" \"-\" \"-\" \"10.0.0.1:80\" \"200\" \"-\" \"-\"\n";
const NLB: &str = "tls 2.0 2024-09-05T10:00:00 net/edge/1a2b 3c4d 192.0.2.1:4000 10.0.0.1:443 5 2 90 240 - arn:certificate - \
    ECDHE-RSA-AES128-SHA tlsv12 - edge.example - - - 2024-09-05T09:59:59\n";
const FLOW: &str = "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action log-status\n\
    2 012345678901 eni-1a 10.0.0.1 10.0.0.2 4000 443 6 10 840 1725530400 1725530460 ACCEPT OK\n";
const ACCESS: &[u8] = b"79a5 photos [05/Sep/2024:10:00:00 +0000] 192.0.2.1 - 3E57 REST.GET.OBJECT a.jpg \
    \"GET /a.jpg HTTP/1.1\" 200 - 113 113 7 6 \"-\" \"curl/8\" - s9lz SigV4 ECDHE-RSA-AES128-GCM-SHA256 AuthHeader \
    photos.s3.amazonaws.com TLSv1.2 - -\n";
const CLOUDFRONT: &str = "#Version: 1.0\n#Fields: date time x-edge-location sc-bytes c-ip cs-method cs(Host)\n\
    2024-09-05\t10:00:00\tOSL50\t390\t192.0.2.1\tGET\tcdn.example\n";

fn preset(name: &str) -> String {
    source("", &format!("preset = '{name}'"))
}

async fn with_and_without(name: &str, files: &[File<'_>], catalog: &[&str]) {
    in_both_orders("", files, catalog).await;
    in_both_orders(&preset(name), files, catalog).await;
}

#[tokio::test]
#[rustfmt::skip]
async fn firehose() {
    with_and_without("firehose", &[
        ("clicks/2024/09/05/23/clicks-1-2024-09-05-23-58-01-a1", JSON, "registered"),
        ("clicks/processing-failed/2024/09/05/23/clicks-1-2024-09-05-23-59-01-b2", br#"{"errorCode":"x"}"#, "ignored"),
        ("clicks/2024/09/06/00/clicks-1-2024-09-06-00-03-01-c3", JSON, "registered"),
        ("clicks/2024/09/06/01/clicks-1-2024-09-06-01-03-01-d4", br#"{"id":1}{"id":2}"#, "json-framing"),
    ], &["clicks /clicks/ json [year month day hour] 2024/09/05/23 2024/09/06/00"]).await;
    with_and_without("firehose", &[
        ("orders/customer=7/year=2024/orders-1-2024-09-05-23-58-01-a1", JSON, "registered"),
        ("orders/customer=8/year=2024/orders-1-2024-09-05-23-58-01-b2", JSON, "registered"),
    ], &["orders /orders/ json [customer year] 7/2024 8/2024"]).await;
}

#[tokio::test]
#[rustfmt::skip]
async fn firehose_with_a_prefix_that_runs_into_the_year() {
    let [old, new] = ["s/app-2024/12/31/23/app-1-a1", "s/app-2025/01/01/00/app-1-b2"];
    in_both_orders(&preset("firehose"), &[(old, JSON, "registered"), (new, JSON, "registered")],
        &["app /s/ json [year month day hour] 2024/12/31/23 2025/01/01/00"]).await;
    in_order("", &[(old, JSON, "registered table-a-year")],
        &["app_2024 /s/app-2024/ json [partition_0 partition_1 partition_2] 12/31/23"]).await;
}

#[tokio::test]
#[rustfmt::skip]
async fn dms() {
    let (load, cdc) = ("dms/hr/staff/LOAD0000000A.parquet", "dms/hr/staff/2024/09/05/20240905-101500123.parquet");
    let (rows, changes) = (parquet("id boss"), parquet("op id boss"));
    let whole = ["staff /dms/hr/staff/ parquet []"];
    let dated = ["staff /dms/hr/staff/ parquet [year month day] 2024/09/05"];
    in_both_orders(&preset("dms"), &[(load, &rows, "registered"), (cdc, &changes, "registered")], &whole).await;
    in_both_orders(&preset("dms-cdc"), &[(load, &rows, "ignored"), (cdc, &changes, "registered")], &dated).await;
    in_order("", &[(load, &rows, "registered"), (cdc, &changes, "registered")], &whole).await;
    let lake = in_order("", &[(cdc, &changes, "registered"), (load, &rows, "key-mismatch")], &dated).await;
    assert!(lake.land(load, &rows).await.findings[0].fix.contains("dms-cdc"));
}

#[tokio::test]
#[rustfmt::skip]
async fn dms_csv_lines_up_only_with_the_operation_in_both() {
    let (load, cdc) = ("hr/staff/LOAD00000001.csv", "hr/staff/20240905-101500123.csv");
    let (rows, changes): (&[u8], &[u8]) = (b"1,Bob,2020\n2,Eve,2021\n", b"U,1,Rob,2020\nD,2,Eve,2021\n");
    let table = ["staff /hr/staff/ csv []"];
    with_and_without("dms", &[(load, b"I,1,Bob,2020\nI,2,Eve,2021\n", "registered"), (cdc, changes, "registered")], &table).await;
    for toml in [String::new(), preset("dms")] {
        in_order(&toml, &[(load, rows, "registered"), (cdc, changes, "operation-column")], &table).await;
        in_order(&toml, &[(cdc, changes, "registered"), (load, rows, "operation-column")], &table).await;
    }
}

#[tokio::test]
#[rustfmt::skip]
async fn spark_flink_and_kafka_connect() {
    let rows = parquet("id");
    in_both_orders("", &[
        ("spark/_temporary/0/task_1/at=a/part-00000.snappy.parquet", &rows, "ignored"),
        ("spark/at=10%3A00/part-00000-a1.c000.snappy.parquet", &rows, "registered"),
        ("spark/at=10%3A00/.part-00000-a1.c000.snappy.parquet.crc", b"crc", "ignored"),
        ("spark/at=10%3A00_$folder$", b"", "ignored"),
        ("spark/at=__HIVE_DEFAULT_PARTITION__/part-00001-a1.c000.snappy.parquet", &rows, "registered"),
        ("spark/_SUCCESS", b"{}", "ignored"),
        ("flink/2019-08-25--12/part-4005733d-0", JSON, "registered"),
        ("flink/2019-08-25--13/part-4005733d-1.inprogress.ea65a428", JSON, "ignored read-by-engines"),
        ("flink/2019-08-25--14/.part-4005733d-2.inprogress.ea65a428", JSON, "ignored"),
        ("topics/shop.orders/partition=0/shop.orders+0+0000000000.json", JSON, "registered"),
        ("topics/shop.orders/partition=1/shop.orders+1+0000000900.json", JSON, "registered"),
    ], &[
        "flink /flink/ json [partition_0] 2019-08-25--12",
        "shop_orders /topics/shop.orders/ json [partition] 0 1",
        "spark /spark/ parquet [at] 10:00 __HIVE_DEFAULT_PARTITION__",
    ]).await;
    in_order(&source("flink", "layout = '{date}--{hour}'"), &[("flink/2019-08-25--12/part-4005733d-0", JSON, "registered")],
        &["flink /flink/ json [date hour] 2019-08-25/12"]).await;
}

#[tokio::test]
#[rustfmt::skip]
async fn athena_and_redshift() {
    in_both_orders("", &[
        (&format!("ctas/year=2015/20191031_215021_00001_3f42d_{UUID}"), &parquet("id"), "registered"),
        (&format!("unload/year=2015/20191031_215021_00001_3f42d_{UUID}.gz"), &gzip("1\u{1}a\n2\u{1}b\n"), "registered"),
        (&format!("athena-results/{UUID}.csv"), b"\"a\",\"b\"\n\"1\",\"2\"\n", "ignored"),
        (&format!("athena-results/{UUID}-manifest.csv"), b"s3://lake/ctas/year=2015/f\n", "ignored"),
        (&format!("athena-results/{UUID}.metadata"), b"\n\x1b2019", "ignored"),
        ("venue/state=CA/0000_part_00", b"1|Dome|9000\n2|Hall|300\n", "registered"),
        ("venue/state=NY/0001_part_00", b"", "ignored"),
        ("venue/state=__HIVE_DEFAULT_PARTITION__/0000_part_00", b"3|Barn|80\n", "registered"),
        ("venue/manifest", br#"{"entries":[{"url":"s3://lake/venue/state=CA/0000_part_00"}]}"#, "ignored"),
    ], &[
        "ctas /ctas/ parquet [year] 2015",
        "unload /unload/ csv [year] 2015",
        "venue /venue/ csv [state] CA __HIVE_DEFAULT_PARTITION__",
    ]).await;
}

#[tokio::test]
#[rustfmt::skip]
async fn cloudtrail() {
    let (log, digest) = (gzip(TRAIL), gzip(r#"{"awsAccountId":"012345678901","logFiles":[]}"#));
    let key = |account: &str, kind: &str, region: &str| format!("{account}/{kind}/{region}/2024/09/05/012345678901_{kind}_{region}_20240905T1000Z_a1.json.gz");
    with_and_without("cloudtrail", &[
        (&key(ACCOUNT, "CloudTrail-Digest", "eu-west-1"), &digest, "ignored"),
        (&key(ACCOUNT, "CloudTrail", "eu-west-1"), &log, "registered"),
        (&key(ACCOUNT, "CloudTrail", "us-east-1"), &log, "registered"),
        (&key("org/AWSLogs/o-a1b2c3d4e5/012345678901", "CloudTrail", "eu-west-1"), &log, "registered"),
        (&key("org/AWSLogs/o-a1b2c3d4e5/999999999999", "CloudTrail", "eu-west-1"), &log, "registered"),
        (&key("org/AWSLogs/o-a1b2c3d4e5/999999999999", "CloudTrail-Insight", "eu-west-1"), &log, "ignored"),
    ], &[
        "cloudtrail_logs /AWSLogs/012345678901/CloudTrail/ cloudtrail [region year month day] eu-west-1/2024/09/05 us-east-1/2024/09/05",
        "cloudtrail_organization_logs /org/AWSLogs/o-a1b2c3d4e5/ cloudtrail [account region year month day] \
         012345678901/eu-west-1/2024/09/05 999999999999/eu-west-1/2024/09/05",
    ]).await;
}

#[tokio::test]
#[rustfmt::skip]
async fn load_balancers() {
    let key = |prefix: &str, day: &str, name: &str| format!("{prefix}{ACCOUNT}/elasticloadbalancing/eu-west-1/2024/09/{day}/{name}_20240905T1000Z_192.0.2.1_a1.log.gz");
    let (app, net) = ("012345678901_elasticloadbalancing_eu-west-1_app.shop.1a2b", "012345678901_elasticloadbalancing_eu-west-1_net.edge.1a2b");
    with_and_without("alb", &[
        (&format!("{ACCOUNT}/ELBAccessLogTestFile"), b"Enable AccessLog for ELB: app/shop/1a2b", "ignored"),
        (&key("", "05", app), &gzip(ALB), "registered"),
        (&key("", "06", app), &gzip(ALB), "registered"),
        (&key("", "06", &format!("conn_log_{app}")), &gzip("2024-09-05T10:00:00Z 192.0.2.1 4000 443\n"), "ignored read-by-engines"),
        (&key("edge/", "05", net), &gzip(NLB), "registered"),
        (&key("old/", "05", "012345678901_elasticloadbalancing_eu-west-1_shop"), &gzip("2024-09-05T10:00:00.1Z shop 192.0.2.1:4000 10.0.0.1:80 0.1 0.1 0.1 200 200 0 29 \"GET http://a/ HTTP/1.1\" \"curl\" - -\n"), "registered"),
    ], &[
        "alb_logs /AWSLogs/012345678901/elasticloadbalancing/eu-west-1/ alb [year month day] 2024/09/05 2024/09/06",
        "elb_logs /old/AWSLogs/012345678901/elasticloadbalancing/eu-west-1/ elb [year month day] 2024/09/05",
        "nlb_logs /edge/AWSLogs/012345678901/elasticloadbalancing/eu-west-1/ nlb [year month day] 2024/09/05",
    ]).await;
}

#[tokio::test]
async fn of_two_kinds_of_load_balancer_in_one_folder_the_first_to_log_gets_it() {
    let folder = format!("{ACCOUNT}/elasticloadbalancing/eu-west-1/2024/09/05");
    let lake = Lake::new("");
    // The first file's event is late, as if another function were still at work on it.
    lake.put(&format!("{folder}/1_app.shop.log.gz"), &gzip(ALB));
    let later = lake.land(&format!("{folder}/1_net.edge.log.gz"), &gzip(NLB)).await;
    assert_eq!((later.findings[0].code.name(), lake.catalog().await), ("format-conflict", vec![]));
}

#[tokio::test]
#[rustfmt::skip]
async fn vpc_flow_logs() {
    let hive = "AWSLogs/aws-account-id=012345678901/aws-service=vpcflowlogs";
    let name = "012345678901_vpcflowlogs_eu-west-1_fl-1a_20240905T1000Z_a1.log";
    for (root, folders, content, rest) in [
        (format!("{ACCOUNT}/vpcflowlogs"), format!("eu-west-1/2024/09/05/{name}.gz"), gzip(FLOW), "csv [region year month day] eu-west-1/2024/09/05"),
        (format!("{ACCOUNT}/vpcflowlogs"), format!("eu-west-1/2024/09/05/10/{name}.gz"), gzip(FLOW), "csv [region year month day hour] eu-west-1/2024/09/05/10"),
        (hive.to_owned(), format!("aws-region=eu-west-1/year=2024/month=09/day=05/hour=10/{name}.parquet"), parquet("bytes"),
         "parquet [aws_region year month day hour] eu-west-1/2024/09/05/10"),
    ] {
        let (first, second) = (format!("{root}/{folders}"), format!("{root}/{}", folders.replace("_a1", "_b2")));
        with_and_without("vpc-flow", &[(&first, &content, "registered"), (&second, &content, "registered")],
            &[&format!("vpc_flow_logs /{root}/ {rest}")]).await;
    }
}

#[tokio::test]
#[rustfmt::skip]
async fn waf() {
    let log = gzip("{\"timestamp\":1725530400000,\"action\":\"ALLOW\",\"ruleGroupList\":[],\"httpRequest\":{\"uri\":\"/\"}}\n");
    let key = |time: &str| format!("{ACCOUNT}/WAFLogs/eu-west-1/shop-acl/2024/09/05/{time}/012345678901_waflogs_eu-west-1_shop-acl_a1.log.gz");
    with_and_without("waf", &[(&key("10/00"), &log, "registered"), (&key("10/05"), &log, "registered"), (&key("11/00"), &log, "registered")],
        &["waf_logs /AWSLogs/012345678901/WAFLogs/eu-west-1/shop-acl/ json [year month day hour] 2024/09/05/10 2024/09/05/11"]).await;
}

#[tokio::test]
#[rustfmt::skip]
async fn services_that_share_a_bucket_get_tables_side_by_side() {
    in_both_orders("", &[
        (&format!("{ACCOUNT}/CloudTrail/eu-west-1/2024/09/05/a.json.gz"), &gzip(TRAIL), "registered"),
        (&format!("{ACCOUNT}/elasticloadbalancing/eu-west-1/2024/09/05/a.log.gz"), &gzip(ALB), "registered"),
        (&format!("{ACCOUNT}/vpcdnsquerylogs/vpc-1a/2024/09/05/a.log"), JSON, "registered"),
    ], &[
        "alb_logs /AWSLogs/012345678901/elasticloadbalancing/eu-west-1/ alb [year month day] 2024/09/05",
        "cloudtrail_logs /AWSLogs/012345678901/CloudTrail/ cloudtrail [region year month day] eu-west-1/2024/09/05",
        "vpc_1a /AWSLogs/012345678901/vpcdnsquerylogs/vpc-1a/ json [year month day] 2024/09/05",
    ]).await;
}

#[tokio::test]
#[rustfmt::skip]
async fn cloudfront() {
    in_both_orders("", &[
        ("legacy/E1A2B3.2024-09-05-10.a1b2.gz", &gzip(CLOUDFRONT), "registered"),
        ("legacy/E1A2B3.2024-09-05-11.c3d4.gz", &gzip(CLOUDFRONT), "registered"),
        ("v2/distributionid=E1A2B3/year=2024/month=09/day=05/hour=10/E1A2B3.2024-09-05-10.a1b2.gz", &gzip("{\"c-ip\":\"192.0.2.1\"}\n"), "registered"),
    ], &["legacy /legacy/ csv []", "v2 /v2/ json [distributionid year month day hour] E1A2B3/2024/09/05/10"]).await;
}

#[tokio::test]
#[rustfmt::skip]
async fn s3_access_logs() {
    let files: [File; 3] = [
        ("flat/2024-09-05-10-00-00-1A2B3C4D", ACCESS, "registered"),
        ("dated/012345678901/eu-west-1/photos/2024/09/05/2024-09-05-10-00-00-1A2B3C4D", ACCESS, "registered"),
        ("dated/012345678901/eu-west-1/photos/2024/09/06/2024-09-06-10-00-00-5E6F7A8B", ACCESS, "registered"),
    ];
    in_both_orders("", &files, &[
        "dated /dated/ s3-access [partition_0 partition_1 partition_2 year month day] \
         012345678901/eu-west-1/photos/2024/09/05 012345678901/eu-west-1/photos/2024/09/06",
        "flat /flat/ s3-access []",
    ]).await;
    in_both_orders(&preset("s3-access"), &files, &[
        "photos_access_logs /dated/012345678901/eu-west-1/photos/ s3-access [year month day] 2024/09/05 2024/09/06",
        "s3_access_logs /flat/ s3-access []",
    ]).await;
}

#[tokio::test]
#[rustfmt::skip]
async fn s3_inventory() {
    let data = format!("inv/photos/daily/data/{UUID}.csv.gz");
    let lake = in_order("", &[
        (&data, &gzip("\"photos\",\"a.jpg\",\"1\"\n\"photos\",\"b.jpg\",\"2\"\n"), "ignored"),
        ("inv/photos/daily/2024-09-05T01-00Z/manifest.json", br#"{"fileFormat":"CSV","fileSchema":"Bucket, Key, Size"}"#, "ignored"),
        ("inv/photos/daily/hive/dt=2024-09-05-01-00/symlink.txt", format!("s3://lake/{data}\n").as_bytes(), "registered repeated-snapshots"),
        ("inv/photos/daily/2024-09-05T01-00Z/manifest.checksum", b"0cc175b9c0f1b6a8\n", "ignored"),
    ], &["photos_inventory /inv/photos/daily/hive/ csv [dt] 2024-09-05-01-00"]).await;
    let table = lake.tables().await.remove(0);
    assert_eq!(Vec::from_iter(table.descriptor.columns.iter().map(|column| &column.name)), ["bucket", "key", "size"]);
}

#[tokio::test]
#[rustfmt::skip]
async fn cost_reports() {
    let rows = parquet("cost");
    let refresh = format!("cur/copies/data/BILLING_PERIOD=2024-09/2024-09-05T10:00:00.000Z-{UUID}/copies-00001.snappy.parquet");
    with_and_without("cur", &[
        ("cur/aws-programmatic-access-test-object", b"test", "ignored"),
        ("cur/costs/metadata/BILLING_PERIOD=2024-09/costs-Manifest.json", br#"{"dataFiles":["s3://lake/cur/costs/data/BILLING_PERIOD=2024-09/costs-00001.snappy.parquet"]}"#, "ignored"),
        ("cur/costs/data/BILLING_PERIOD=2024-09/costs-00001.snappy.parquet", &rows, "registered"),
        (&refresh, &rows, "ignored"),
    ], &["costs /cur/costs/data/ parquet [billing_period] 2024-09"]).await;
    in_order(&source("", "accept = ['repeated-snapshots']"), &[(&refresh, &rows, "registered repeated-snapshots")],
        &[&format!("copies /cur/copies/data/ parquet [billing_period refresh] 2024-09/2024-09-05T10:00:00.000Z-{UUID}")]).await;
}
