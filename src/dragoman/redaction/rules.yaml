# Secrets that the detector's own catalog leaves out, because it cannot name their provider or
# wants a second part nearby. The first group of a pattern is the secret.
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

  - name: The credentials in an Authorization header
    id: dragoman.authorization
    pattern: |-
      (?xi) \b (?: bearer | authorization ["']? \x20? [:=] \x20? ["']? (?: basic | token ) ) \x20
      ([a-z0-9._~+/=-]{16,}) (?: [^a-z0-9._~+/=(-] | $ )
    min_entropy: 3.0
    pattern_requirements: { min_digits: 1 }
    confidence: medium

  - name: A random value under a name that calls it secret
    id: dragoman.secret
    pattern: |-
      (?xi) (?: secret | token | credentials? | _auth
              | (?: api | access | private | secret | signing | encryption | master ) [_-]? key )
      ["']? [\x20\t]{0,3} [:=] [\x20\t]{0,3} ["']?
      ([a-z0-9._~+/=-]{12,}) (?: [^a-z0-9._~+/=(\[-] | $ )
    min_entropy: 3.0
    pattern_requirements: { min_digits: 1 }
    confidence: medium

  - name: A password in quotes
    id: dragoman.password.1
    pattern: |-
      (?xi) (?: passw(?:or)?d | passphrase | _pwd | _pass ) ["']? [\x20\t]{0,3} [:=] [\x20\t]{0,3}
      ["'] ([^\s"']{6,}) ["']
    confidence: medium

  - name: A password in the environment
    id: dragoman.password.2
    pattern: (?:PASSW(?:OR)?D|PASSPHRASE|_PWD|_PASS|_SECRET)=([^\s"'`]{6,})(?:[\s"'`]|$)
    confidence: medium

  - name: A password without quotes, told from a variable by its digits
    id: dragoman.password.3
    pattern: (?i)passw(?:or)?d[\x20\t]{0,3}[:=][\x20\t]{0,3}([^\s"'`(\[,;&]{6,})(?:[\s"'`,;&]|$)
    pattern_requirements: { min_digits: 1 }
    confidence: medium

  - name: A private key whose end is cut off
    id: dragoman.private-key
    pattern: |-
      (?x) PRIVATE\x20KEY (?:\x20BLOCK)? -----
      ( (?: [\r\n]+ [^\r\n]{0,24} [A-Za-z0-9+/=]{16,} )+ ) (?: [^A-Za-z0-9+/=] | $ )
    confidence: medium
