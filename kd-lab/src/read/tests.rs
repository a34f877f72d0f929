use std::io::Cursor;

use kd_rhythm::sample::{Key, Rhythm};

use super::*;

const FIELD: &str = "\
subject,typist,rep,text,key,down_ms,up_ms
a,a,9,code-word,space,0,
a,a,9,code-word,,500,
a,a,9,password,x,0,62.5
a,a,9,password,enter,1250,
a,a,2,password,x,0,125
a,a,2,password,enter,250,312.5
a,a,2,code-word,space,0,
a,a,2,code-word,,750,
a,b,1,password,x,0,
a,b,1,password,enter,125,
a,b,1,code-word,space,0,
a,b,1,code-word,,125,
";

fn read(bytes: impl Into<Vec<u8>>) -> Result<Vec<Subject>> {
    parse(Cursor::new(bytes.into()))
}

fn rhythm(interval: f32, holds: &[Option<f32>]) -> Rhythm {
    Rhythm {
        intervals: vec![Some(interval)],
        holds: holds.into(),
    }
}

#[test]
fn the_field_format_however_it_was_saved() {
    let (header, rows) = FIELD.split_once('\n').unwrap();
    let semicolons = FIELD.replace(',', ";").replace('.', ",");
    let utf16 = format!("\u{feff}{}", FIELD.replace(',', "\t"));
    let reversed: Vec<_> = rows.lines().rev().collect();
    let files: [Vec<u8>; 13] = [
        FIELD.into(),
        FIELD.replace("1250", "\"1,250.0\"").into(),
        semicolons.replace("1250", "1.250,00").into(),
        semicolons.replace("1250", "1\u{a0}250").into(),
        format!("\u{feff}{}", FIELD.replace('\n', "\r\n")).into(),
        FIELD.trim_end().replace('\n', "\r").into(),
        format!("sep=;\nTyping, May 2024;;\n\n{semicolons};;;\n").into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("{}\n{rows}", header.to_uppercase()).into(),
        FIELD.replace(',', " , ").replace('\n', "\n\n").into(),
        FIELD.replace(",\n", "\n").into(),
        FIELD
            .replace("a,b,1,password,x", &format!("{header}\na,b,1,password,x"))
            .into(),
        format!("{header}\n{}", reversed.join("\n")).into(),
    ];
    for file in files {
        let [subject] = &read(file).unwrap()[..] else {
            panic!("one subject")
        };
        let password = [Key::Char('x'), Key::Enter];
        assert_eq!(subject.texts, [password, [Key::Char(' '), Key::Unknown]]);
        let own = [
            [
                rhythm(0.25, &[Some(0.125), Some(0.0625)]),
                rhythm(0.75, &[]),
            ],
            [rhythm(1.25, &[Some(0.0625), None]), rhythm(0.5, &[])],
        ];
        assert_eq!(subject.own, own.map(Box::from));
        let impostor = [rhythm(0.125, &[]), rhythm(0.125, &[])];
        assert_eq!(subject.impostors, [Box::from(impostor)]);
    }
}

#[test]
fn the_cmu_format_in_any_order() {
    let file = "\
H.Return,subject,sessionIndex,rep,DD.Shift.r.Return,UD.Shift.r.Return,H.Shift.r
0.1,s1,2,1,0.5,0.3,0.2
0.1,s1,1,2,0.4,0.1,0.3
";
    let subject = read(file).unwrap().remove(0);
    assert_eq!(subject.texts, [[Key::Char('R'), Key::Enter]]);
    let own = [(0.4, 0.3), (0.5, 0.2)].map(|(dd, h)| [rhythm(dd, &[Some(h), Some(0.1)])]);
    assert_eq!(subject.own, own.map(Box::from));
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let whole = FIELD.replace(".5", "");
    for (file, expected) in [
        (String::new(), "the file is empty"),
        ("a,b\n1,2\n".into(), "no header with a \"subject\" column"),
        (FIELD[..42].into(), "no rows below the header"),
        (
            FIELD.replace("up_ms", "up"),
            "line 1: the header has no column \"up_ms\"",
        ),
        (
            FIELD.replace("up_ms", "key"),
            "line 1: two columns are called \"key\"",
        ),
        (
            FIELD.replace("1250", "soon"),
            "line 5: \"down_ms\": \"soon\" is not a plain number",
        ),
        (FIELD.replace("1250", "1.250.000"), "is not a plain number"),
        (FIELD.replace("1250", "12 50"), "is not a plain number"),
        (
            FIELD.replace("1250", "NaN"),
            "line 5: \"down_ms\": NaN is out of range",
        ),
        (FIELD.replace("1250", ""), "line 5: \"down_ms\" is empty"),
        (
            FIELD.replace("1250", "").replace('\n', "\r\n\r\n"),
            "line 9: ",
        ),
        (
            FIELD.replace("62.5", "62,5"),
            "line 4: more cells than the header's 7",
        ),
        (
            FIELD.replace("1250", "\"1,250\""),
            "differ in their decimal mark",
        ),
        (
            whole.replace("1250", "\"1,250\""),
            "line 5: \"1,250\" could have decimals or thousands",
        ),
        (
            whole.replace(',', ";").replace("1250", "1.250"),
            "could have decimals or thousands",
        ),
        (
            FIELD.replace("a,b,1,code-word", "a,b,1,pin"),
            "line 12: the text \"pin\" is neither",
        ),
        (
            FIELD.replace("a,a,2,", "a,a,2.5,"),
            "line 6: \"rep\": 2.5 is not whole",
        ),
        (
            format!("{FIELD}a,b,1,password,y,9,"),
            "line 10: rep 1 of typist \"b\" has 3 keys",
        ),
        (
            FIELD.replace("50,", "50000,").replace("500,", "50000,"),
            "takes milliseconds",
        ),
        (
            FIELD.to_owned() + &"a,a,3,password,x,0,\n".repeat(600),
            "at most 513 keys",
        ),
        (
            format!("{FIELD}\"{}", "x\n".repeat(1 << 20)),
            "line 14: the row is longer than 1 MiB",
        ),
    ] {
        let error = format!("{:#}", read(file).err().expect(expected));
        assert!(error.contains(expected), "{error}");
    }
}
