//! Keeps the passwords and tokens in URLs out of every output.

/// The URL without its user, password, query and fragment.
///
/// It does not parse the URL: a mistyped one, which no parser accepts, holds a password too.
pub fn redact_url(url: &str) -> String {
    let scheme = url.find("://").map_or(0, |at| at + 3);
    let (scheme, rest) = url.split_at(scheme);
    let (before_query, _) = rest.split_once(['?', '#']).unwrap_or((rest, ""));
    let public = match rest.rfind('@') {
        None => before_query,
        Some(at) if at < before_query.len() => &before_query[at + 1..],
        // An `@` after a `?`: either side of it may be the secret.
        Some(_) => "***",
    };
    format!("{scheme}{public}")
}

/// The message, with any of the program's arguments that it quotes redacted as a URL.
pub fn redact_arguments(message: &str) -> String {
    let arguments = std::env::args_os().skip(1).filter_map(|argument| argument.into_string().ok());
    arguments.fold(message.to_owned(), |message, argument| {
        let value = match argument.split_once('=') {
            Some((flag, value)) if flag.starts_with('-') => value,
            _ => &argument,
        };
        let has_password = value.split_once('@').is_some_and(|(user, _)| user.contains(':'));
        if value.contains("://") || has_password { message.replace(value, &redact_url(value)) } else { message }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_form_of_url_keeps_its_secret() {
        for (url, shown) in [
            ("redis://app:hunter2@localhost:6379/3", "redis://localhost:6379/3"),
            ("redis://:hun/t@er2@localhost", "redis://localhost"),
            ("redis://:hun?ter2@localhost", "redis://***"),
            ("unix:///run/redis.sock?pass=hunter2", "unix:///run/redis.sock"),
            ("unix:///run/redis.sock?pass=hun@ter2", "unix://***"),
            (":hunter2@localhost", "localhost"),
        ] {
            assert_eq!(redact_url(url), shown);
        }
    }
}
