use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::Digest;

const URL_RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A secret as it is, escaped, encoded and hashed.
pub(super) fn forms(secret: &str) -> Vec<String> {
    let bytes = secret.as_bytes();
    let quoted = serde_json::Value::from(secret).to_string();
    let json = &quoted[1..quoted.len() - 1];
    let url = utf8_percent_encode(secret, URL_RESERVED).to_string();
    let mut forms = vec![
        secret.to_owned(),
        json.to_owned(),
        // Go, and so `jsonencode`, also escapes these.
        json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"),
        secret.replace('\'', "''"),
        url.replace("%20", "+"),
        url,
    ];
    if bytes.len() >= super::SHORTEST_IN_TEXT {
        forms.extend([STANDARD.encode(bytes), hex::encode(bytes)]);
    }
    // Inside a longer encoded text the secret may start at any of three offsets. Characters
    // that also depend on its neighbours are left off.
    for offset in (0..3).filter(|_| bytes.len() >= super::SHORTEST_IN_WORD) {
        let encoded = STANDARD_NO_PAD.encode([&[0, 0][..offset], bytes].concat());
        forms.push(encoded[(offset * 8).div_ceil(6)..(offset + bytes.len()) * 8 / 6].to_owned());
    }
    for hash in [
        md5::Md5::digest(bytes).to_vec(),
        sha1::Sha1::digest(bytes).to_vec(),
        sha2::Sha256::digest(bytes).to_vec(),
        sha2::Sha512::digest(bytes).to_vec(),
    ] {
        forms.extend([hex::encode(&hash), STANDARD.encode(&hash)]);
    }
    forms
}
