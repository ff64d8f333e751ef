use percent_encoding::percent_decode_str;

/// A directory of a git repository, as in `https://host/team/repo//path?ref=v1`.
#[derive(Debug, PartialEq, Eq)]
pub struct Base {
    pub repository: String,
    pub path: String,
    /// Empty for the default branch.
    pub revision: String,
}

fn without<'a>(prefix: &str, text: &'a str) -> Option<&'a str> {
    text.split_at_checked(prefix.len())
        .filter(|(head, _)| head.eq_ignore_ascii_case(prefix))
        .map(|(_, rest)| rest)
}

pub fn is_http(text: &str) -> bool {
    without("https://", text).or(without("http://", text)).is_some()
}

pub fn names_a_file(url: &str) -> bool {
    let path = url.split(['?', '#']).next().unwrap_or_default();
    [".yaml", ".yml", ".json"].iter().any(|extension| path.ends_with(extension))
}

/// Whether the URL may be a file to download: it does not say that it is a git repository.
pub fn is_download(url: &str) -> bool {
    let rest = url.split_once("://").map_or("", |(_, rest)| rest);
    let is_git =
        ["//", ".git/", ".git?", "/_git/", "?ref=", "&ref="].iter().any(|mark| rest.contains(mark));
    is_http(url) && (names_a_file(url) || !is_git && !rest.ends_with(".git"))
}

/// The URL without its user, password and query, any of which may be a token.
pub fn shown(url: &str) -> String {
    let url = url.split('?').next().unwrap_or_default();
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let host_end = rest.find('/').unwrap_or(rest.len());
    format!("{scheme}://{}", &rest[rest[..host_end].rfind('@').map_or(0, |at| at + 1)..])
}

impl Base {
    pub fn parse(text: &str) -> Option<Self> {
        let (address, query) = text.split_once('?').unwrap_or((text, ""));
        let (host, rest) = split_host(without("git::", address).unwrap_or(address))?;
        let nth_slash = |from: usize, n| {
            rest[from..].match_indices('/').nth(n).map_or(rest.len(), |(at, _)| from + at)
        };
        let end = match (rest.find("_git/"), rest.find("//"), rest.find(".git")) {
            (Some(marker), _, _) => nth_slash(marker, 1),
            (_, Some(marker), _) => marker,
            (_, _, Some(marker)) => marker + ".git".len(),
            _ if host == "file://" => rest.len(),
            _ if rest.contains('/') => nth_slash(0, 1),
            _ => return None,
        };
        let parameter = |name| {
            let value = query.split('&').find_map(|pair| pair.strip_prefix(name))?;
            Some(percent_decode_str(value).decode_utf8_lossy().into_owned())
                .filter(|it| !it.is_empty())
        };
        (end > 0).then(|| Self {
            repository: format!("{host}{}", &rest[..end]),
            path: rest[end..].trim_start_matches('/').into(),
            revision: parameter("ref=").or_else(|| parameter("version=")).unwrap_or_default(),
        })
    }
}

/// Everything up to the repository's own path, and the rest.
fn split_host(address: &str) -> Option<(String, &str)> {
    let (scheme, rest) = ["https://", "http://", "ssh://", "file://"]
        .into_iter()
        .find_map(|scheme| Some((scheme, without(scheme, address)?)))
        .unwrap_or(("", address));
    if scheme == "file://" {
        return Some((scheme.into(), rest));
    }
    let is_user = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '-')
    };
    let (user, rest) =
        rest.split_at(rest.find('@').filter(|&at| is_user(&rest[..at])).map_or(0, |at| at + 1));
    if let Some(path) = without("github.com/", rest).or(without("github.com:", rest)) {
        let is_ssh = scheme == "ssh://" || !user.is_empty();
        return Some((
            if is_ssh { format!("{user}github.com:") } else { "https://github.com/".into() },
            path,
        ));
    }
    let host_end = match (scheme, user) {
        ("", "") => return None,
        ("", _) => rest.find(['/', ':'])?,
        _ => rest.find('/')?,
    };
    Some((format!("{scheme}{user}{}", &rest[..=host_end]), &rest[host_end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_split_into_repository_path_and_revision() {
        for (text, expected) in [
            ("github.com/a/b/c/d?ref=v1", "https://github.com/a/b c/d v1"),
            ("https://host/a/b/c//d?timeout=9&ref=x%2Fy", "https://host/a/b/c d x/y"),
            ("git::https://host/a/b/c.git/d?version=2", "https://host/a/b/c.git d 2"),
            ("git@host:a/b.git", "git@host:a/b.git  "),
            ("ssh://git@github.com/a/b/c", "git@github.com:a/b c "),
            ("ssh://git@host:22/a/b//c", "ssh://git@host:22/a/b c "),
            ("https://host/a/p/_git/r/d", "https://host/a/p/_git/r d "),
            ("file:///srv/repo//d?ref=main", "file:///srv/repo d main"),
        ] {
            let Base { repository, path, revision } = Base::parse(text).unwrap();
            assert_eq!([repository, path, revision].join(" "), expected);
        }
        for local in ["../base", "apps/web", "host.example/a/b", "a@b.yaml"] {
            assert_eq!(Base::parse(local), None);
        }
    }

    #[test]
    fn credentials_are_not_shown() {
        assert_eq!(shown("https://me:token@host/a@b?key=token"), "https://host/a@b");
    }
}
