//! Redis's glob patterns: `*`, `?`, `[a-z]`, `[^a]` and `\` escapes.

/// Only the latest `*` is ever retried, so no pattern takes exponential time.
pub(crate) fn matches(mut pattern: &[u8], mut text: &[u8]) -> bool {
    let mut retry = None;
    while let [byte, rest @ ..] = text {
        if let [b'*', after @ ..] = pattern {
            pattern = after;
            retry = Some((after, rest));
        } else if let Some(after) = match_one(pattern, *byte) {
            (pattern, text) = (after, rest);
        } else if let Some(resume) = retry {
            (pattern, text) = resume;
            retry = text.get(1..).map(|rest| (pattern, rest));
        } else {
            return false;
        }
    }
    pattern.iter().all(|&byte| byte == b'*')
}

/// The rest of the pattern, if its first element matches `byte`.
fn match_one(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    let (negated, mut class) = match pattern {
        [] => return None,
        [b'?', rest @ ..] => return Some(rest),
        [b'[', b'^', class @ ..] => (true, class),
        [b'[', class @ ..] => (false, class),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => {
            return (*literal == byte).then_some(rest);
        }
    };
    let mut found = false;
    loop {
        let (one, other, rest) = match class {
            [] => return (found != negated).then_some(class),
            [b']', rest @ ..] => return (found != negated).then_some(rest),
            [b'\\', literal, rest @ ..] => (literal, literal, rest),
            [one, b'-', other, rest @ ..] => (one, other, rest),
            [literal, rest @ ..] => (literal, literal, rest),
        };
        found |= (one.min(other)..=one.max(other)).contains(&&byte);
        class = rest;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_element_matches_as_in_redis() {
        let cases = [
            ("h?llo", "hello", true),
            ("h*llo", "hllo", true),
            ("*a*b", "aabab", true),
            ("*a*b", "aaba", false),
            ("h[ae]llo", "hillo", false),
            ("h[^e]llo", "hallo", true),
            ("h[b-a]llo", "hallo", true),
            (r"a\*", "ab", false),
            ("a", "", false),
        ];
        for (pattern, text, expected) in cases {
            assert_eq!(
                super::matches(pattern.as_bytes(), text.as_bytes()),
                expected,
                "{pattern} {text}"
            );
        }
    }
}
