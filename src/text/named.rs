//! The names that field-less enums have in files, in the audit and on the command line.

use strum::VariantArray;

/// Every enum that derives `strum`'s `IntoStaticStr` and `VariantArray` has these.
pub trait Named: Copy + Into<&'static str> + VariantArray {
    const ALL: &'static [Self] = Self::VARIANTS;

    fn name(self) -> &'static str {
        self.into()
    }

    /// The error for a word that names no variant.
    fn unknown(word: &str) -> String {
        let names: Vec<_> = Self::ALL.iter().map(|variant| variant.name()).collect();
        format!("`{word}` is not one of {}", names.join(", "))
    }
}

impl<T: Copy + Into<&'static str> + VariantArray> Named for T {}
