use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use terminput::Event;

use super::*;
use crate::ui::theme::Theme;

const DIFF: &str = "\
diff --git a/src/my file.c b/src/my file.c
index 1..2 100644
--- a/src/my file.c
+++ b/src/my file.c
@@ -10,4 +10,4 @@ int main()
 int a;
-int limit = 10;
--- not a header
+int limit = 20;
+\tputs(\"\u{1b}[2J\");\r
 return a;
diff --git a/old.png b/new.png
similarity index 90%
rename from old.png
rename to new.png
Binary files a/old.png and b/new.png differ
";

fn review() -> Review {
    let branch = Branch { worktree: "fix".into(), base: "main".into() };
    Review::new(Patch::parse(DIFF.into()), Some(branch), Vec::new())
}

fn press(review: &mut Review, keys: &str) {
    for key in keys.split(' ') {
        review.handle(&key.parse::<Key>().unwrap().pressed());
    }
}

fn write(review: &mut Review, key: &str, text: &str) {
    press(review, key);
    review.handle(&Event::Paste(text.into()));
    press(review, "Enter");
}

fn shown(review: &mut Review, width: u16, height: u16) -> String {
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    review.render(buffer.area, &mut buffer, &Theme::default());
    let row = |y| (0..width).map(|x| buffer[(x, y)].symbol()).collect::<String>().trim_end().to_owned() + "\n";
    (0..height).map(row).collect()
}

#[test]
fn it_looks_right_in_both_forms_and_survives_any_size() {
    let mut review = review();
    write(&mut review, "j j j c", "Why?");
    let unified = shown(&mut review, 100, 15);
    press(&mut review, "t");
    insta::assert_snapshot!(unified + &shown(&mut review, 100, 13) + &shown(&mut review, 46, 13));
    for keys in ["t", "l G", "t", "] /", "Esc m"] {
        press(&mut review, keys);
        for (width, height) in [(0, 0), (1, 1), (3, 2), (12, 4), (80, 3)] {
            shown(&mut review, width, height);
        }
    }
}

#[test]
fn comments_make_one_message_that_quotes_their_lines() {
    let mut review = review();
    write(&mut review, "/", "limit");
    write(&mut review, "c", "Keep this.");
    write(&mut review, "n v j c", "A first try");
    write(&mut review, "c", ", mended.");
    write(&mut review, "] c", "Too large.");
    assert_eq!(
        message_of(&review.comments),
        "I have reviewed your changes. Please deal with each of these comments.\n\n\
         src/my file.c:11 of the old version\n> -int limit = 10;\nKeep this.\n\n\
         src/my file.c:11-12\n> +int limit = 20;\n> +    puts(\"‹U+001B›[2J\");\nA first try, mended.\n\n\
         new.png\nToo large."
    );
    press(&mut review, "c C-u Enter s");
    assert_eq!((review.comments.len(), review.take_intent()), (2, Some(Intent::SendComments)));
}

#[test]
fn only_a_yes_merges_or_removes() {
    let mut review = review();
    press(&mut review, "m Enter X X S n");
    press(&mut review, "X");
    review.handle(&Event::Paste("y".into()));
    assert_eq!(review.take_intent(), None);
    press(&mut review, "y");
    assert_eq!(review.take_intent(), Some(Intent::Remove));
}
