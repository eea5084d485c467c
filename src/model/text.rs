//! Names and messages that were not saved as UTF-8.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// Decodes text in `charset`. Where none is named, what is not UTF-8 is Latin-1, as for `git commit`.
pub fn decode(text: &[u8], charset: Option<&[u8]>) -> String {
    let named = charset.and_then(Encoding::for_label).filter(|it| it.output_encoding() != UTF_8);
    let usual = if str::from_utf8(text).is_ok() { UTF_8 } else { WINDOWS_1252 };
    named.unwrap_or(usual).decode_without_bom_handling(text).0.into_owned()
}
