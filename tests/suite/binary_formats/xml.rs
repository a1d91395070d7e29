use partition_registrar::internals::format::{FileFormat, ReadHint, Reading, StoredAs, storage_formats};

use super::{read, read_in_rounds, refusal, summarise, summary};

pub fn rows(reading: &Reading) -> String {
    let Reading::FileSchema(shape) = reading else { return summarise(reading) };
    let FileFormat::StoredAs(stored) = &shape.file_format else {
        return shape.file_format.format().to_string();
    };
    format!("{} {}", stored.values[0], super::spell_fields(&shape.fields))
}

#[test]
fn the_row_tag_is_found() {
    for (document, expected) in [
        ("<a><r><x>1</x></r><r><x>2</x></r></a>", "r x:Integer"),
        ("<a><head><n>2</n></head><body><r x='1'/><r x='2'/></body></a>", "r _x:Integer"),
        ("<a><few x='1'/><few x='1'/><r y='1'/><r y='1'/><r y='1'/></a>", "r _y:Integer"),
        (
            "<orders><order><item n='1'/><item n='2'/></order></orders>",
            "order item:array<struct<_n:Integer>>",
        ),
        ("<Entries><Entry><x>1</x></Entry></Entries>", "Entry x:Integer"),
        ("<a><b><c><x>1</x><y>2</y></c></b></a>", "c x:Integer,y:Integer"),
        ("<a><x>1</x><t>p</t><t>q</t></a>", "a x:Integer,t:array<Text>"),
        ("<a><r x='1'/><r x='1'/><b><r y='1'/></b></a>", "r _x:Integer,_y:Integer"),
        ("<a><n>1</n><n>2</n></a>", "n _VALUE:Integer"),
        (
            "<?xml version='1.0'?><e><x>1</x></e>\n<?xml version='1.0'?><e><y>a</y></e>\n",
            "e x:Integer,y:Text",
        ),
        ("<p:a xmlns:p='u'><p:r p:x='1'/><p:r x='a'/></p:a>", "p:r _x:Integer|Text"),
        ("<?xml version='1.0'?>\n<rows/>", "Empty"),
    ] {
        assert_eq!(rows(&read("a.xml", document.as_bytes())), expected, "{document}");
    }
}

#[test]
fn elements_and_attributes_become_fields() {
    for (row, expected) in [
        ("<age born='1990-02-24'> 25 </age>", "age:struct<_VALUE:Integer,_born:Date>"),
        ("<x>1</x></r><r><x><y>2</y></x>", "x:struct<_VALUE:Integer,y:Integer>"),
        ("<x>1</x></r><r><x>2</x><y/><x>3</x>", "x:array<Integer>,y:"),
        (
            "<x>1<!-- c -->.5</x><y><![CDATA[<b>]]></y><z>&#49;</z><w>1&amp;2</w>",
            "x:Fraction,y:Text,z:Integer,w:Text",
        ),
        ("<x xsi:nil='true' xmlns='u'/><r>true</r>", "x:,r:Boolean"),
    ] {
        let document = format!("<rs><r>{row}</r><r/></rs>");
        assert_eq!(rows(&read("a.xml", document.as_bytes())), format!("r {expected}"));
    }
}

#[test]
fn a_tables_row_tag_is_taken_wherever_it_stands() {
    let document = b"<a><b><r x='1'/></b><b><c><r y='1'/></c></b></a>";
    let format = storage_formats().find(|format| format.name == "xml").unwrap();
    let hint = ReadHint::StoredAs(StoredAs { format, values: vec!["r".to_owned()] });
    let (reading, _) = read_in_rounds("a.xml", document, &hint);
    assert_eq!(rows(&reading), "r _x:Integer,_y:Integer");
}

#[test]
fn any_declared_encoding_gives_the_same_fields() {
    let text =
        |encoding| format!("<?xml version='1.0' encoding='{encoding}'?><rs><r><größe>1</größe></r></rs>");
    let utf16 = format!("\u{feff}{}", text("UTF-16")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = text("ISO-8859-1").chars().map(|c| c as u8).collect();
    for bytes in
        [format!("\u{feff}{}", text("UTF-8")).into_bytes(), text("utf-16").into_bytes(), utf16, latin1]
    {
        assert_eq!(rows(&read("a.xml", &bytes)), "r größe:Integer");
    }
}

#[test]
fn a_long_document_is_sampled() {
    let document =
        format!("<rs>\n{}</rs>", format!("<r id='1'><!--{}--></r>\n", " ".repeat(5000)).repeat(400));
    let reading = read("a.xml", document.as_bytes());
    assert_eq!(rows(&reading), "r _id:Integer");
    assert!(matches!(reading, Reading::FileSchema(shape) if !shape.whole));
}

#[test]
fn damage_is_reported_with_its_line() {
    for (end, expected) in [
        ("<r><x>1</x>", "it ends inside an element"),
        ("<r><x>1</y></r></rs>", "an end tag does not match its start tag"),
        ("<r><x>A & B</x></r></rs>", "an `&` is not written as `&amp;`"),
        ("<r x=1/></rs>", "an attribute is not of the form name=\"value\""),
        ("</rs>rest", "there is text outside the root element"),
    ] {
        let message = refusal("a.xml", format!("<rs>\n<r><x>1</x></r>\n{end}").as_bytes());
        assert_eq!(message, format!("corrupt-file: The XML document is damaged at line 3: {expected}."));
    }
}

#[test]
fn other_text_that_starts_with_a_bracket_is_not_xml() {
    for text in
        ["<id>,<name>\n1,a\n2,b\n", "<!DOCTYPE html><html><body><p>a</p><br></body></html>", "<34>a\n<34>b\n"]
    {
        let reading = read("a", text.as_bytes());
        let is_xml = matches!(&reading, Reading::FileSchema(shape) if matches!(shape.file_format, FileFormat::StoredAs(_)));
        assert!(!is_xml && !summarise(&reading).contains("corrupt-file"), "{text}");
    }
}

#[test]
fn limits_are_named_and_entities_are_not_expanded() {
    let wide: String = (0..10_001).map(|n| format!("<c{n}/>")).collect();
    assert!(refusal("a.xml", "<a>".repeat(100_000).as_bytes()).contains("nests more than 64"));
    assert!(refusal("a.xml", format!("<r>{wide}</r>").as_bytes()).contains("more than 10000 columns"));
    let entities = "<!DOCTYPE r [<!ENTITY a '&a;&a;'>]><r><x>&a;</x></r>";
    assert!(summary("a.xml", entities.as_bytes()).starts_with("x:Text"));
}
