# Keys that Kingfisher's catalog leaves out, because it cannot name their provider or wants a
# second part nearby. The first group of a pattern is the secret.
rules:
  - name: An AWS key id, even without its secret
    id: dragoman.aws-access-key-id
    pattern: \b((?:AKIA|ASIA)[A-Z0-9]{16})\b
    confidence: medium

  - name: A key in the style of most model APIs
    id: dragoman.api-key
    pattern: \b(sk-[A-Za-z0-9_-]{20,})(?:[^A-Za-z0-9_-]|$)
    min_entropy: 3.5
    pattern_requirements: { min_digits: 1 }
    confidence: medium

  - name: A private key whose end is cut off
    id: dragoman.private-key
    pattern: |-
      (?x) PRIVATE\x20KEY (?:\x20BLOCK)? -----
      ( (?: [\r\n]+ [^\r\n]{0,24} [A-Za-z0-9+/=]{16,} )+ ) (?: [^A-Za-z0-9+/=] | $ )
    confidence: medium
