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
      (?xi) (?: secret | token | credentials? | _auth | key_base
              | (?: api | access | private | secret | signing | encryption | master ) [_-]? key )
      (?: ["']\]? | :\x20str(?:ing)? )? [\x20\t]{0,3} (?: [:=] | := | => ) [\x20\t]{0,3} ["'`]?
      ([a-z0-9._~+/=-]{12,}) (?: [^a-z0-9._~+/=(\[-] | $ )
    min_entropy: 3.0
    pattern_requirements: { min_digits: 1 }
    confidence: medium

  - name: A long random value after a name or an option that may be a secret's, however it is given
    id: dragoman.secret.2
    pattern: |-
      (?x) (?: (?: _(?:KEY|TOKEN|SECRET|PASSWORD) | (?i: api\x20key | AccountKey ) )
               (?: [\x20"'`*:=,\]]{1,6} | \s{1,40} value:\x20 ["']? )
             | -(?: key | token | secret ) \x20 ["']?
             | [?&] key= )
      ( (?:[A-Za-z0-9]{1,12}[_-]){0,3} [A-Za-z0-9+]{20} [A-Za-z0-9+/_=-]* ) (?: [^A-Za-z0-9+/_=(-] | $ )
    min_entropy: 3.5
    pattern_requirements: { min_digits: 2 }
    confidence: medium

  - name: A token in the place of an address's user
    id: dragoman.secret.3
    pattern: https?://([A-Za-z0-9_-]{20,})@
    min_entropy: 3.5
    pattern_requirements: { min_digits: 1 }
    confidence: medium

  - name: A secret key with signs in it, as web frameworks make them
    id: dragoman.secret.4
    pattern: SECRET_KEY\x20?=\x20?["']([^\s"'\\]{40,})["']
    min_entropy: 4.0
    confidence: medium

  - name: The cookie of a session
    id: dragoman.cookie
    pattern: |-
      (?xi) \b cookie ["']? :\x20 [^\n]{0,200}? (?: sess | sid | auth ) [\w.-]{0,20} =
      ([a-z0-9._~+/=%-]{16,}) (?: [^a-z0-9._~+/=%-] | $ )
    min_entropy: 3.5
    pattern_requirements: { min_digits: 1 }
    confidence: medium

  - name: A password in quotes
    id: dragoman.password.1
    pattern: |-
      (?xi) (?: passw(?:or)?d | passphrase | _pwd | _pass )
      (?: ["']\]? | :\x20str(?:ing)? )? [\x20\t]{0,3} (?: [:=] | := | => ) [\x20\t]{0,3}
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

  - name: A password on a command line, in a connection string or in XML
    id: dragoman.password.4
    pattern: |-
      (?x) (?: (?: --password | \b sshpass\x20-p | \b login\x20\S{1,60}\x20password ) \x20 ["']?
             | \b (?: mysql | mysqldump | mariadb ) \x20 (?:[^\n|;&]{0,100}?\x20)? -p ["']?
             | (?i: ;\x20?pwd= | <password> ) )
      ([^\s"'`<;-][^\s"'`<;]{5,}) (?: [\s"'`<;] | $ )
    pattern_requirements: { min_digits: 1 }
    confidence: medium

  - name: A private key whose end is cut off
    id: dragoman.private-key
    pattern: |-
      (?x) PRIVATE\x20KEY (?:\x20BLOCK)? -----
      ( (?: [\r\n]+ [^\r\n]{0,24} [A-Za-z0-9+/=]{16,} )+ ) (?: [^A-Za-z0-9+/=] | $ )
    confidence: medium
