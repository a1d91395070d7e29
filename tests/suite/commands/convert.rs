use parquet::file::reader::SerializedFileReader;

use super::*;

pub fn rows(path: PathBuf) -> Vec<String> {
    let reader = SerializedFileReader::new(fs::File::open(path).unwrap()).unwrap();
    reader.into_iter().map(|row| row.unwrap().to_string()).collect()
}

fn files(desk: &Desk) -> Vec<String> {
    let entries = fs::read_dir(desk.dir.path()).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = entries.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_file_as_excel_saves_it_becomes_parquet() {
    let desk = Desk::new();
    desk.write("in.csv", b"sep=;\r\nStadt;Preis\r\n\"K\xf6ln\nWest\";1,5\r\nM\xfcnchen;2,25\r\n");
    desk.run("convert in.csv out.parquet --dry-run", 0).says(&["Would write 2 rows to out.parquet."]);
    assert_eq!(files(&desk), ["in.csv"]);

    desk.run("convert in.csv out.parquet", 0).says(&["column preis double", "Wrote 2 rows to out.parquet."]);
    assert_eq!(
        rows(desk.path("out.parquet")),
        ["{stadt: \"Köln\nWest\", preis: 1.5}", "{stadt: \"München\", preis: 2.25}"]
    );
    assert_eq!(files(&desk), ["in.csv", "out.parquet"]);
    assert!(desk.aws.take_calls().is_empty());
}

#[test]
fn rejected_rows_go_beside_the_output_and_exit_1() {
    let desk = Desk::new();
    desk.write("c.toml", "[[source]]\nprefix = \"s3://b/\"\ntypes = { id = \"int\" }");
    desk.write("in.csv", "id,name\n1,ann\nsix,flo\n2,bob\n");
    let result = desk.json("convert in.csv out.parquet --config c.toml", 1);
    assert_eq!((&result["rows"], &result["rejected"]), (&json!(2), &json!(1)));
    assert_eq!(result["findings"][0]["code"], "rows-rejected");
    let rejects = rows(desk.path("out.rejects.parquet"));
    assert!(
        rejects.len() == 1 && rejects[0].contains("line: 3") && rejects[0].contains("six,flo"),
        "{rejects:?}"
    );

    desk.write("in.csv", GOOD);
    desk.run("convert in.csv out.parquet --config c.toml", 0);
    assert_eq!(files(&desk), ["c.toml", "in.csv", "out.parquet"]);
}

#[test]
fn a_file_that_cannot_be_converted_leaves_the_output_as_it_was() {
    let desk = Desk::new();
    desk.write("good.csv", GOOD);
    desk.write("cut.parquet", "PAR1\0\0\0\0\0\0\0\0\0\0\0\0");
    desk.write("empty.csv", "");
    desk.run("convert good.csv out.parquet", 0);
    desk.run("convert cut.parquet out.parquet", 1).says(&["corrupt-file", "Nothing was written"]);
    desk.run("convert empty.csv out.parquet", 0).says(&["no rows"]);
    for (arguments, complaint) in [
        ("out.parquet good.csv", "good.csv exists and is not Parquet"),
        ("out.parquet ./out.parquet", "is the file to convert"),
        ("typo.csv out.parquet", "cannot open typo.csv"),
        ("good.csv .", "is not a file"),
        ("good.csv nowhere/out.parquet", "nowhere/out.parquet"),
        ("s3://b/t/a.csv out.parquet", "local file"),
    ] {
        desk.run(&format!("convert {arguments}"), 2).complains(&[complaint]);
    }
    assert_eq!(rows(desk.path("out.parquet")).len(), 2);
    assert_eq!(files(&desk), ["cut.parquet", "empty.csv", "good.csv", "out.parquet"]);
}
