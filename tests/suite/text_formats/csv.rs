use super::*;

fn check(cases: &[(&str, &str)]) {
    assert_all(cases, |text| file("a.csv", text).summary());
}

fn check_with(settings: &str, cases: &[(&str, &str)]) {
    assert_all(cases, |text| file("a.csv", text).with(settings).summary());
}

#[test]
fn delimiters_are_found_without_an_extension() {
    let cases = [
        ("id,v\n1,a\n2,b\n", ", skip=1 | id:Integer v:Text"),
        ("id\tv\n1\ta,b\n2\tc,d\n", r"\t skip=1 | id:Integer v:Text"),
        ("id|v\n1|Smith, Al\n2|Lee, Bo\n", "| skip=1 | id:Integer v:Text"),
        ("id;v\n1;1,5\n2;2,5\n", "; skip=1 | id:Integer v:FormattedNumber"),
        ("1,5;2,5\n3,5;4,5\n", "; | :FormattedNumber :FormattedNumber"),
        ("id,tags\n1,a;b;c\n2,d;e;f\n", ", skip=1 | id:Integer tags:Text"),
        ("id v\n1 a\n2 b\n", "space skip=1 | id:Integer v:Text"),
        ("1\u{1}a b\n2\u{1}\\N\n", r"\u{1} | :Integer :Text+Blank"),
        ("1,Bob\n", ", | :Integer :Text"),
        ("sep=;\nid;v\n1;a,b\n", "; skip=2 | id:Integer v:Text | title-lines@2"),
    ];
    assert_all(&cases, |text| file("part-0", text).summary());
}

#[test]
fn other_text_is_not_taken_for_columns() {
    let texts = [
        "Hello, world\n",
        "This is a note, and it goes on.\nIt has a second line, but no columns.\n",
        "Ada Lovelace\nAlan Turing\nGrace Hopper\n",
        "let a = 1;\nreturn a;\n",
        "2025-07-04 11:57:55,836 INFO started\n2025-07-04 11:57:56,001 WARN disk is nearly full\n",
        "done\n",
        "2024-01-31 10:00:00\n2024-01-31 11:00:00\n",
    ];
    assert_all(&texts.map(|text| (text, "unknown-format")), |text| file("notes.txt", text).summary());
}

#[test]
fn quotes_are_reported_as_the_serdes_need_them() {
    check(&[
        ("id,v\n1,\"a,b\"\n", ", quote=\" skip=1 | id:Integer v:Text"),
        ("\"a\",1\n\"b\",\n", ", quote=\" | :Text :Integer+Blank"),
        ("id,v\n1,'a,b'\n2,'c'\n", ", quote=' skip=1 | id:Integer v:Text"),
        ("id,v\n1,O'Neil\n2,'tis\n3,x\n", ", skip=1 | id:Integer v:Text"),
        ("\"id\",\"a \"\"b\"\"\"\n1,2\n", ", skip=1 | id:Integer a \"b\":Integer"),
        ("id,v\n1,5\" pipe\n", ", stray skip=1 | id:Integer v:Text"),
        ("id,v\n1,\"say \\\"hi\\\", ok\"\n", ", quote=\" escaped skip=1 | id:Integer v:Text"),
        ("id,v\n1,\"C:\\tmp\\\"\n", ", quote=\" skip=1 | id:Integer v:Text"),
        ("id\tv\n1\t\"Al\" Y\n2\t\"open\n3\tx\n", r"\t stray skip=1 | id:Integer v:Text"),
    ]);
    assert_eq!(
        file("a.csv", "id,v\n1,\"a\n2,b\"\n").with("csv.quote = ''").summary(),
        ", stray skip=1 | id:Integer v:Text"
    );
}

#[test]
fn rows_that_would_be_misread_are_held_at_their_line() {
    let cases = [
        ("id,v\n1,a\n2,\"b\nc\"\n3,d,e\n", "quoted-newline@3 ragged-row@5"),
        ("id,v\n1,a\n2,\"b\n3,c\n", "unbalanced-quote@3"),
        ("id,v\n1,\"a\"\n2,5\" pipe\n", "unbalanced-quote@3"),
        ("id,v,n\n1,a,2\n2,Lee, Bo,3\n3,c,4\n", "ragged-row@3"),
        ("id,v,n\n1,a,2\n2,3\n3,c,4\n", "ragged-row@3"),
        ("id,v,n\n1,a,2\n2,b,3\nTotal: 2 rows\n", "trailer-row@4"),
        ("id,v,w,n\n1,a,b,2\n2,b\nc,d,3\n3,a,b,2\n", "ragged-row@4"),
        ("name,n\na,1\n# note\nb,2\n", "ragged-row@3"),
        ("a,b\n1,2,3\n4,5,6\n", "ragged-row@2"),
        ("id,v\n1,a\nid,v\n2,b\n", "repeated-header@3"),
        ("id   v\n1    a\n22   b\n", "ragged-row"),
        ("id,v,n\n1,a,2\n2,b\n3,c,4\n", "short-rows@3"),
        ("id,v\n1,a\n\n2,b\n", "blank-lines@3"),
        ("id, n\n1, 2\n", "numbers-as-text@2"),
        ("id,n\n1,2\n2,#DIV/0!\n3,(4.5)\n", "numbers-as-text@3"),
        ("id,v,n\n1,a,2\n2,b,3\nTotal,,5\n", "total-row@4"),
        ("sex,n\nMale,2\nFemale,3\nTotal,5\n", "total-row@4"),
        ("firm,n\nShell,2\nBP,3\nTotal,4\n", ""),
        ("v;n\na;1.200,50\nb;3,25\nSumme;1.203,75\n", "total-row@4"),
        ("v,n\na,1.5\nb,2\nc,3\n,6.5\n", "total-row@5"),
    ];
    assert_all(&cases, |text| file("a.csv", text).codes());
}

#[test]
fn files_as_people_save_them_give_the_same_columns() {
    let texts = [
        "\u{feff}id,name,n\r\n1,Al,2.5\r\n2,Bo,3.5\r\n",
        "id,name,n\r1,Al,2.5\r2,Bo,3.5",
        "id,name,n,\n1,Al,2.5,\n2,Bo,3.5,\n",
        "id,name,n\n1,Al,2.5,,\n2,Bo,3.5,,\n",
        "Sales report\n\nid,name,n\n1,Al,2.5\n2,Bo,3.5\n",
        "Sales report,,\nJanuary,,\n,,\nid,name,n\n1,Al,2.5\n2,Bo,3.5\n",
        "Exported: Monday, 3 May\nid;name;n\n1;Al;2.5\n2;Bo;3.5\n",
        "# made by hand, twice, over\n# units: m\nid,name,n\n1,Al,2.5\n2,Bo,3.5\n",
        "\n\nid,name,n\n1,Al,2.5\n\n2,Bo,3.5\n\n",
    ];
    assert_all(&texts.map(|text| (text, "id:Integer name:Text n:Fraction")), |text| {
        let shape = file("a.csv", text).shape();
        assert!(!shape.findings.iter().any(Finding::holds), "{:?}", shape.findings);
        fields(&shape.fields)
    });
    check(&[
        ("Report,\n,\nid,v\n1,a\n", ", skip=3 | id:Integer v:Text | title-lines@3"),
        ("\nid,v\n1,a\n", ", skip=2 | id:Integer v:Text"),
        ("\n1,a\n2,b\n", ", | :Integer :Text | blank-lines@1"),
        ("1,,\n2,b,c\n3,d,e\n", ", | :Integer :Blank+Text :Blank+Text"),
        (
            "Who,,,How much,\nid,a,b,c,d\n1,a,b,2,3\n",
            ", skip=2 | id:Integer a:Text b:Text c:Integer d:Integer | title-lines@2",
        ),
        ("#fff,1\n#000,2\nred,3\n", ", | :Text :Integer"),
        ("<DATE>,<OPEN>\n20240131,1.5\n", ", skip=1 | <DATE>:Integer <OPEN>:Fraction"),
        ("n;p\n3;2,5\n1.412;1,5\n", "; skip=1 | n:Integer+FormattedNumber p:FormattedNumber"),
        ("n;p\n3;2.5\n1.400;1.125\n", "; skip=1 | n:Integer+FormattedNumber p:Fraction"),
        ("#id,v\n1,a\n", ", skip=1 | #id:Integer v:Text"),
        ("a,a,,b\n1,2,3,4\n", ", skip=1 | a:Integer a:Integer :Integer b:Integer"),
        ("id,a,b,c\n1,x\n2,y\n3,z,p,q\n", ", skip=1 | id:Integer a:Text b:Text c:Text | short-rows@2"),
    ]);
}

#[test]
fn headers_are_told_from_data() {
    check(&[
        ("name,city\nAlice,Paris\nBob,Rome\n", ", skip=1 | name:Text city:Text"),
        ("Alice,Paris\nBob,Rome\n", ", | :Text :Text | header-guessed@1"),
        ("fruit,shade\nApple,Red\nLime,Green\n", ", skip=1 | fruit:Text shade:Text | header-guessed@1"),
        ("foo,bar\n", ", skip=1 | foo: bar: | header-guessed@1"),
        ("k,n\n\"say \\\"hi\\\", ok\",1\n", ", quote=\" escaped skip=1 | k:Text n:Integer"),
        ("zip,n\n02134,0\n", ", skip=1 | zip:Digits n:Integer"),
        ("Wann,Preis\n31.01.2024,$5\n", ", skip=1 | Wann:Text Preis:Text | numbers-as-text@2"),
        ("Land,2023,2024\nPeru,5,7\n", ", skip=1 | Land:Text 2023:Integer 2024:Integer | header-guessed@1"),
        ("U,1,Bob\nI,2,NULL\n", ", | :Text :Integer :Text+Blank"),
        (",0\n1821,269\n1822,321\n1823,585\n", ", skip=1 | :Integer 0:Integer | header-guessed@1"),
        ("NULL,1\n5,2\n", ", | :Blank+Integer :Integer"),
    ]);
    check_with("csv.header = 'present'", &[("1,2\n3,4\n", ", skip=1 | 1:Integer 2:Integer")]);
    check_with("csv.header = 'absent'", &[("id,v\n1,a\n", ", | :Text+Integer :Text")]);
    check_with(
        "csv.columns = ['k', 'v']",
        &[
            ("1,a\n", ", | k:Integer v:Text"),
            ("K,V\na,b\n", ", skip=1 | k:Text v:Text"),
            ("1,a,b\n", ", | k:Integer v:Text :Text"),
        ],
    );
}

#[test]
fn a_single_column_is_read_on_request() {
    check(&[("id\n1\n2\n", ", skip=1 | id:Integer | single-column")]);
    check_with(
        "csv.allow_single_column = true",
        &[("id\n1\n2\n", ", skip=1 | id:Integer"), ("full name\nAl B\nCy D\n", ", skip=1 | full name:Text")],
    );
}

#[test]
fn even_tabs_settle_a_file_that_is_named_for_them() {
    let rows = "gi|45478712|ref|NP_995567.1|\tMVTFETV\ngi|45478713|ref|NP_995568.1|\tMMMELQH\n";
    assert_eq!(file("a.tsv", rows).shape().fields.len(), 2);
}

#[test]
fn a_given_delimiter_is_verified() {
    check_with(
        "csv.delimiter = ':'",
        &[
            ("a:b,c\n1:2,3\n", ": skip=1 | a:Integer b,c:FormattedNumber"),
            ("a,b\n1,2\n", ", skip=1 | a:Integer b:Integer | wrong-delimiter"),
        ],
    );
}

#[test]
fn a_table_settles_only_what_is_in_doubt() {
    let under = |known: ReadHint, cases: &[(&str, &str)]| {
        assert_all(cases, |text| file("a", text).under(known.clone()).summary())
    };
    under(
        table(',', 1, "sorte farbe"),
        &[
            ("Sorte,Farbe\nApfel,Rot\n", ", skip=1 | Sorte:Text Farbe:Text"),
            ("Farbe,Sorte\nRot,Apfel\n", ", skip=1 | Farbe:Text Sorte:Text"),
            ("Sorte,Farbe\n", ", skip=1 | Sorte: Farbe:"),
            ("Apfel,1\nBirne,2\n", ", | :Text :Integer"),
            ("Sorte\tFarbe\nApfel\tRot\n", r"\t skip=1 | Sorte:Text Farbe:Text"),
            ("{\"a\":1,\"b\":2}\n", "Lines | a:Integer b:Integer"),
        ],
    );
    under(
        table(',', 0, "col0 col1"),
        &[
            ("Alice,Paris\n", ", | :Text :Text"),
            ("x_y,b\nAl,Bo\n", ", | :Text :Text | header-guessed@1"),
            ("id,v\n1,a\n", ", skip=1 | id:Integer v:Text"),
            ("name,city\nAlice,Paris\n", ", skip=1 | name:Text city:Text"),
        ],
    );
    under(table(',', 1, "at"), &[("at\n2024-01-31 10:00:00\n", ", skip=1 | at:Timestamp")]);
}

#[test]
fn other_encodings_are_held_unless_configured_and_unquoted() {
    let utf16: Vec<u8> = "\u{feff}id,v\n1,é\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let (latin, quoted) = (&b"id,v\n1,a\n2,\xe9\n"[..], &b"id,v\n1,\"\xe9\"\n"[..]);
    assert_eq!(file("a.csv", &utf16).summary(), ", skip=1 | id:Integer v:Text | not-utf8");
    assert_all(&[(latin, "not-utf8@3"), (&utf16[2..], "unknown-format")], |text| file("a.csv", text).codes());
    let cases = [
        (latin, ", skip=1 windows-1252 | id:Integer v:Text"),
        (b"id,v\n1,a\n", ", skip=1 | id:Integer v:Text"),
        (quoted, ", quote=\" skip=1 | id:Integer v:Text | not-utf8"),
        ("id,v\n1,é\n".as_bytes(), ", skip=1 | id:Integer v:Text | wrong-encoding"),
        (b"{\"v\":\"\xe9\"}", "Lines | v:Text | not-utf8"),
    ];
    assert_all(&cases, |text| file("a.csv", text).with("csv.encoding = 'latin1'").summary());
}

#[test]
fn too_many_columns_are_refused() {
    let row = |columns: usize| vec!["1"; columns].join(",") + "\n";
    assert_eq!(file("a.csv", row(10_000).repeat(2)).shape().fields.len(), 10_000);
    assert_eq!(file("a.csv", row(10_001).repeat(2)).summary(), "limit-exceeded");
}
