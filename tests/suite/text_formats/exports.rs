//! What databases, Spark and R write: escapes, footers, row names, lists and codes.

use super::*;

#[test]
fn backslashes_are_escapes_where_the_rows_prove_it() {
    let cases = [
        // Spark, with a backslash that it leaves alone and one that it doubles.
        (
            "id,body\n1,\"She said \\\"no\\\"\"\n2,C:\\temp\\new\n",
            ", quote=\" escaped skip=1 | id:Integer body:Text | unreadable-escape@3",
        ),
        ("id,body\n1,\"\\\"C:\\\\temp\\\"\"\n2,x\n", ", quote=\" escaped skip=1 | id:Integer body:Text"),
        // Snowflake, Redshift and Postgres.
        ("1|C:\\\\tmp|\\\\N\n2|x|5\n", "| escaped | :Integer :Text :Blank+Integer"),
        ("2,Doe\\, J,6\n1,Al,5\n3,Cy,7\n", ", escaped | :Integer :Text :Integer"),
        ("id,name,n\n2,Doe\\, J,6\n", ", escaped skip=1 | id:Integer name:Text n:Integer"),
        (
            "1\tC:\\\\tmp\t\\N\n2\ta\\nb\t5\n",
            "\\t escaped | :Integer :Text :Blank+Integer | unreadable-escape@2",
        ),
        ("id|v|n\n1|a\\\nb|5\n2|c|6\n", "| escaped skip=1 | id:Integer v:Text n:Integer | quoted-newline@2"),
        // Paths, and Hive's NULL.
        (
            "id,dir,n\n1,C:\\tmp\\,5\n2,\\\\host\\share,\\N\n",
            ", skip=1 | id:Integer dir:Text n:Integer+Blank",
        ),
        ("id,dir,n\n1,C:\\new,\\N\n", ", skip=1 | id:Integer dir:Text n:Blank"),
        ("id,dir\n1,a\n2,C:\\\\tmp\n", ", skip=1 | id:Integer dir:Text | escape-guessed@3"),
    ];
    assert_all(&cases, |text| file("a.csv", text).summary());
}

#[test]
fn a_copy_has_the_values_that_were_escaped() {
    let cases = [
        ("id,body\n1,\"\\\"no\\\" \\\\\"\n2,C:\\temp\\new\n", "1|\"no\" \\ ; 2|C:\\temp\\new"),
        ("1,C:\\\\tmp,\\\\N\n2,Doe\\, J,6\n", "1|C:\\tmp|∅ ; 2|Doe, J|6"),
        ("1\tC:\\\\tmp\t\\N\n2\ta\\nb\\tc\t5\n3\t\\\\N\t6\n", "1|C:\\tmp|∅ ; 2|a\nb\tc|5 ; 3|\\N|6"),
        ("id|v|n\n1|a\\\r\\\nb|5\n2|\"c|6\n", "1|a\r\nb|5 ; 2|\"c|6"),
    ];
    assert_all(&cases, |text| file("a.csv", text).copied().unwrap().1.join(" ; "));
    let in_doubt = "id,dir\n1,C:\\\\tmp\n";
    for (setting, expected) in [("csv.escape = '\\'", "1|C:\\tmp"), ("csv.escape = ''", "1|C:\\\\tmp")] {
        let file = file("a.csv", in_doubt).with(setting);
        assert_eq!((file.copied().unwrap().1, file.codes()), (vec![expected.to_owned()], String::new()));
    }
}

#[test]
fn a_late_escaped_delimiter_is_found() {
    let text = format!("id,name,n\n{}2,Doe\\, J,6\n", "1,Al,5\n".repeat(500));
    assert_eq!(file("a.csv", text).summary(), ", escaped skip=1 | id:Integer name:Text n:Integer");
}

#[test]
fn trailers_and_footnotes_are_not_rows() {
    let rows = "id|name|n\n1|Al|5\n2|Bo|6\n3|Cy|7\n";
    let cases = [
        ("TRAILER|3\n", "trailer-row@5, 1"),
        ("T|3\n", "trailer-row@5, 1"),
        ("TRL|20240501|3\n", "trailer-row@5, 1"),
        ("(3 rows)\n\n", "blank-lines@6 trailer-row@5, 2"),
        ("\nSource: the survey||\nFigures are rounded||\n", "blank-lines@5 trailer-row@6, 2"),
        ("Total||18\nPrinted today\n", "total-row@5, 2"),
        ("Total (3)|18\n", "total-row@5, 1"),
    ];
    assert_all(&cases, |footer| {
        let file = file("a.csv", [rows.as_bytes(), footer].concat());
        let (copy, _) = file.copied().unwrap();
        assert_eq!((copy.rows, fields(&copy.schema.fields).as_str()), (3, "id:Integer name:Text n:Integer"));
        let fix = file.findings().into_iter().find(Finding::holds).unwrap().fix.clone();
        let (_, count) = fix.trim_end_matches("`.").rsplit_once("csv.footer_lines = ").unwrap();
        let codes = file.codes();
        let fixed = file.with(&format!("csv.footer_lines = {count}"));
        assert!(!fixed.findings().iter().any(Finding::holds), "{:?}", fixed.findings());
        assert_eq!((fixed.copied().unwrap().0.rows, copy.rejected), (3, fixed.copied().unwrap().0.rejected));
        format!("{codes}, {count}")
    });
    assert_eq!(file("a.csv", format!("{rows}4|Di\n")).codes(), "short-rows@5");
    assert_eq!(file("a.csv", "name|n\nAl|5\nBo|6\nEnd|7\n").codes(), "");
    assert_eq!(file("a.csv", rows).with("csv.footer_lines = 1").codes(), "footer-lines@4");
    assert_eq!(
        file("a.csv", format!("{rows}Total||18\n")).with("csv.footer_lines = 0").copied().unwrap().0.rows,
        4
    );
}

#[test]
fn the_footer_of_a_large_file_is_found_in_its_last_window() {
    let text = format!("id|v|n\n{}TRAILER|3\n", format!("1|{}|2\n", "x".repeat(500)).repeat(3000));
    assert_eq!(file("a.csv", &text).codes(), "trailer-row");
    let configured = file("a.csv", &text).with("csv.footer_lines = 1");
    let expected = "| skip=1 | id:Integer v:Text n:Integer";
    assert_eq!([configured.summary(), configured.whole_summary()], [expected; 2]);
}

#[test]
fn r_leaves_the_row_names_out_of_the_header() {
    let cases = [
        (
            "\"a\" \"b\"\n\"1\" 5 \"x y\"\n",
            "space quote=\" skip=1 | row_names:Integer a:Integer b:Text | row-names@1",
        ),
        ("\"x\"\n\"Al\",5\n\"Bo\",NA\n", ", quote=\" skip=1 | row_names:Text x:Integer+Blank | row-names@1"),
        (
            "s1\ts2\nTP53\t1.5\t2\nBRCA1\t0.5\t3\n",
            "\\t skip=1 | row_names:Text s1:Fraction s2:Integer | row-names@1",
        ),
    ];
    assert_all(&cases, |text| file("a.txt", text).summary());
    assert_eq!(file("a.csv", "id,name\n1,Doe, J\n2,Roe, R\n").codes(), "ragged-row@2");
}

#[test]
fn lists_inside_cells_are_not_columns() {
    let delimiter = |text: &[u8]| file_format(&file("a.csv", text.repeat(3)).shape());
    let long = format!("1,north,{}z\n", "a|".repeat(40));
    let cases = [
        ("1,north,ab|cd|ef|gh|ij,4.5|1.5|2|3|4\n", ","),
        (&long, ","),
        ("x1,north,ab|cd|ef,gh|ij|kl\n", ","),
        ("7,red;green;blue;grey;pink,2.5\n", ","),
        ("1|north|a,b,c,d,e,f|4,5,6,7\n", "|"),
        ("1|2,5|3,5|4\n", "|"),
        ("1;2,5;3,5;4\n", ";"),
        ("1|Doe,John|5|Oslo,NO|x\n", "|"),
    ];
    assert_all(&cases, delimiter);
}

#[test]
fn codes_are_not_numbers() {
    let cases = [
        ("id,version,sku\n1,1.10,12E3\n2,1.1,45E1\n", "id:Integer version:Fraction+Digits sku:Digits"),
        ("id,appVersion\n1,2.20\n", "id:Integer appVersion:Fraction+Digits"),
        ("1,3.1\n2,3.9\n3,3.10\n", ":Integer :Fraction+Digits"),
        ("price,p,x\n1.10,1.10,1.5e-3\n1.1,2.5,1e3\n", "price:Fraction p:Fraction x:Fraction"),
        ("id,x,code\n1,1.10,7.0\n2,1.1,8.0\n3,1.05,9.0\n", "id:Integer x:Fraction code:Fraction"),
        ("{\"n\":12E3,\"version\":1.10}", "n:Fraction version:Fraction"),
        ("<rs><r><version>1.10</version></r></rs>", "version:Fraction+Digits"),
    ];
    assert_all(&cases, |text| fields(&file("a", text).shape().fields));
    let notes = [
        ("iata,n\n00M,1\n00R,2\n01G,3\n11R,4\n", ""),
        ("seat,n\n12A,1\n14C,2\n", ""),
        ("size,n\n5M,1\n12 kg,2\n", "numbers-as-text@2"),
    ];
    assert_all(&notes, |text| file("a.csv", text).codes());
}
