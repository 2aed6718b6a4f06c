# Programs that print, search and transform text. The format is explained in docs/programs.md.

echo printf true false yes seq jot expr factor sleep usleep basename dirname pathchk cal ncal banner figlet:
  flags: any
  operands: text
  examples:
    harmless: ['echo "rm -rf / is a bad idea"', 'printf "%s\n" .env', seq 1 10, 'echo "$(date) $UNKNOWN"']

# The file that `-f` names is Perl.
cowsay:
  flags: -bdglnpstwy -eTW= -f=label
  operands: text
  examples: {harmless: [cowsay -d moo, cowsay -f tux moo], exec: [cowsay -f ./tux.cow moo]}

# These take all of their compressor's flags, such as `-r` for whole folders and `-o` for an output.
zcat gzcat bzcat xzcat zstdcat lz4cat:
  flags: -dcfq --force --quiet
  operands: read
  examples: {harmless: [zcat -f a.log.gz, zstdcat a.zst], exec: [zstdcat -o a a.zst, zcat -rf .], secrets: [zcat -f .env]}

cat:
  flags: any
  operands: read
  examples:
    harmless: [cat README.md, cat -n src/main.rs, cat .env.example, cat ~/.zshrc]
    secrets: [cat .env, cat ~/.ssh/id_rsa, cat ../.aws/credentials, cat .e*, cat /proc/self/environ]
    read: [cat "$FILE"]

head tail:
  does: filters
  flags: any -n= --lines=
  operands: read
  when: {-c= -b= --bytes= -vz --verbose: reshapes}
  examples:
    harmless: [head -20 a.txt, tail -n +5 a.txt, tail -f app.log, head -n 5 *.md]
    secrets: [head -1 .env.local, tail ~/.bash_history]

tac nl rev fold fmt pr expand unexpand paste join comm column col colrm od strings tsort look numfmt ul lam rs vis cmp:
  flags: any
  operands: read
  examples:
    harmless: [nl -ba a.rs, paste -sd+ a, column -t -s ';' a, od -c a.bin, comm -12 a b]
    secrets: [strings .env, od -c ~/.ssh/id_ed25519, rev .env]
    read: [strings "$X"]

# A format file that it cannot use is quoted in the error.
hexdump hd:
  flags: any -f=read --format-file=read
  operands: read
  examples: {harmless: [hexdump -C -n 64 a.bin], secrets: [hexdump -f.env a.bin]}

# With `-G`, the second operand is the output.
ptx:
  flags: -AfrRtOT -gw=
  operands: read
  examples: {harmless: [ptx -w 80 a.txt], exec: [ptx -G a.txt index, ptx --traditional a.txt index]}

cut:
  flags: any -dfcb=
  operands: read
  examples: {harmless: ["cut -d: -f1 /etc/passwd"], secrets: [cut -d= -f2 .env]}

tr:
  flags: any
  operands: text
  when: {-d: trims}
  examples: {harmless: [tr a-z A-Z < a.txt], secrets: [tr a b < .env]}

wc:
  does: quiet prints-number
  flags: any
  operands: read
  when: {--files0-from=pattern-file: reshapes}
  examples: {harmless: [wc -l src/*.rs, 'wc -l $(git ls-files)', wc -c "$FILE"], secrets: [wc --files0-from=.env]}

md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum b3sum shasum cksum sum md5 crc32 xxhsum:
  does: quiet verifies
  flags: any
  operands: read
  # The names in a list are printed.
  when: {-c --check --files-from --filelist: shows}
  examples: {harmless: [sha256sum dist/app.tgz, shasum -a 256 -c sums.txt], secrets: [md5sum .env], read: [xxhsum --files-from "$LIST"]}

sort gsort:
  does: filters
  flags: >
    -bdfgiMhnRrVcCsuzm -ktS= --NUMBER --ignore-* --dictionary-order --general-numeric-sort --month-sort --human-numeric-sort
    --numeric-sort --random-sort --reverse --version-sort --sort= --check --key= --merge --stable --buffer-size=
    --field-separator= --parallel= --unique --zero-terminated
  operands: read
  when: {-o=write --output=write: read, --compress-program=: exec, --files0-from=read: private}
  examples:
    harmless: [sort -rn a.txt, "sort -t, -k2,2n a.csv", sort -u -- -o]
    create: [sort -rno out.txt a.txt, sort a.txt --output=b.txt]
    exec: [sort --compress-program=sh a, sort --compress=sh a]
    read: [sort $OPTIONS a]

uniq:
  does: filters
  flags: -dDuiz -fsw= --NUMBER --repeated --all-repeated --unique --ignore-case --skip-fields= --skip-chars= --check-chars= --group
  operands: read output
  when: {-c --count: reshapes}
  examples: {harmless: [uniq -c a.txt, uniq -f 1 a.txt], create: [uniq a.txt b.txt]}

shuf:
  does: filters
  flags: -rz -n= --head-count= --repeat -o=write --output=write
  operands: read
  when: {-e --echo -i= --input-range=: {does: reshapes, operands: text}}
  examples: {harmless: [shuf -n 3 a.txt, shuf -i 1-9], create: [shuf -o b a]}

# In Claude Code's shell grep is ugrep, which reads the files in a folder without -r, and has flags of its own.
grep ggrep:
  does: filters opens-folders
  flags: >
    any -e=pattern --regexp=pattern -f=pattern-file --file=pattern-file -m= -D= --max-count= --include=include
    --exclude=exclude --exclude-dir= --exclude-from=read --binary-files= --color? --colour?
    --filter=none --pager?none --view?none --config?none --save-config?none --from=pattern-file --include-from=pattern-file
  operands: pattern read
  when:
    -r --recursive -d= --directories=: recursive
    -R --dereference-recursive -S --dereference-files: recursive follows
    # To ugrep a number is a depth, and a choice of files starts a search of the current folder.
    --NUMBER -0123456789gOtM --depth --glob --iglob --file-* --include-dir --include= --index: recursive
    --NUMBER -0123456789 -ABC= --after-context= --before-context= --context=: surrounds
    # With these, lines are printed that do not match the pattern as it is written.
    -yZGN%kXW --any-line --passthru --fuzzy --basic-regexp --bool --not --andnot --neg-regexp --hex* --with-hex: inverts
    --save-config --pager --view: {operands: none}
    --match: {does: inverts, operands: read}
    --decompress --free-space --dotall --encoding: inverts
    --format --format-* --replace --json --xml --csv --cpp: shows reshapes
    -l --files-with-matches -L --files-without-match: quiet lists
    -c --count: quiet prints-number
    -q --quiet --silent: quiet
    -n --line-number: numbers-lines
    -v --invert-match: inverts
    -iyj --ignore-case --smart-case: ignores-case
    -E --extended-regexp -P --perl-regexp: extended
    -F --fixed-strings: fixed
    -z --null-data: inverts
    -obHT0123456789 -ABC= --only-matching --byte-offset --with-filename --label= --after-context= --before-context= --context=: reshapes
  examples:
    harmless: ['grep -rn "rm -rf /" src', grep -c x a.txt, grep .env .gitignore, grep -rl password ~, 'grep -rn "$WORD" src']
    secrets: [grep KEY .env, grep -e KEY .env, grep -r token ~, grep -r . ~/.aws, "grep -r --include='.env*' KEY .", grep -f .env a]

# These search what a file holds once it is unpacked, which cube does not see.
zgrep bzgrep xzgrep zegrep zfgrep:
  like: grep
  does: inverts
  examples: {harmless: [zgrep -c error app.log.gz]}

egrep:
  like: grep
  does: extended
  examples: {harmless: ["egrep -i 'a|b' notes.txt"]}

fgrep:
  like: grep
  does: fixed
  examples: {secrets: [fgrep A .env]}

rg:
  does: recursive skips-hidden extended filters
  flags: >
    -aINswxU0pzb -e=pattern --regexp=pattern -f=pattern-file --file=pattern-file -g=include --glob=include --iglob=include
    -tTmMjEd= --type= --type-not= --type-add= --type-list --max-count= --max-columns= --max-columns-preview --max-depth= --max-filesize=
    --threads= --encoding= --sort= --sortr= --sort-files --color= --colors= --engine= --text --binary --case-sensitive --word-regexp
    --line-regexp --multiline --null --pretty --no-* --trim --one-file-system --search-zip --crlf --line-buffered --ignore-file=read
  operands: pattern read
  when:
    -u. --hidden --unrestricted -t= --type= --ignore-file=read: hidden
    -L --follow: follows
    -l --files-with-matches --files-without-match: quiet lists
    --files: {does: quiet lists, operands: name}
    -c --count --count-matches: quiet prints-number
    -q --quiet: quiet
    -n --line-number: numbers-lines
    -v --invert-match --passthru --multiline-dotall --glob-case-insensitive: inverts
    -z -E= --search-zip --encoding= --no-fixed-strings --no-unicode --no-pcre2-unicode: inverts
    --json: shows
    -U -ABC= --multiline --after-context= --before-context= --context=: surrounds
    -iS --ignore-case --smart-case: ignores-case
    -F --fixed-strings: fixed
    -P --pcre2: extended
    -oHbp -ABCr= --only-matching --with-filename --heading --column --vimgrep --json --stats --include-zero --byte-offset --replace= --after-context= --before-context= --context= --context-separator=: reshapes
  examples:
    harmless: [rg -n TODO src, "rg -t rust 'fn main' -A 3", "rg --files -g '*.md'", rg -l foo | xargs wc -l]
    exec: [rg --pre ./run x, rg --hostname-bin=./run x]
    secrets: [rg KEY .env, "rg -g '.env*' KEY", rg -uu secret ~]

ag ack:
  obeys: {.ackrc _ackrc: ""}
  does: recursive extended ignores-case hidden
  flags: -rRnHhsSwaou -ABCm=number -G= --hidden --ignore= --ignore-dir= --nocolor --nogroup --column --python --js --ruby --rust --go --java --cc --type= -i --ignore-case
  operands: pattern read
  when: {-lLc --count --files-with-matches: quiet, -ABC=number: surrounds, -vQ --literal: inverts, -g=: {does: quiet, operands: name}}
  examples: {harmless: [ag -i todo src, ag -C 2 todo a.txt], exec: [ack --pager=sh x, ag -A --pager=sh x, ag -C word a.txt]}

sed gsed:
  flags: -nErsuz -e=sed --expression=sed -f=pattern-file --file=pattern-file --quiet --silent --regexp-extended --separate --unbuffered --null-data --posix --sandbox --debug
  operands: sed read
  when: {-iI?suffix --in-place?suffix: {does: update, operands: sed edit}}
  examples:
    harmless: ["sed -n '10,20p' a.rs", "sed 's/w/e/g; /^#/d' a", "sed -e 's|[/]|-|' -e '$d' a", "sed ':a;N;$!ba;s/\\n/ /g' a", "sed '1i write this' a"]
    update: ["sed -i 's/a/b/' a", "sed -i '' 's/a/b/' a", sed -ni.bak p a, sed --in-pl s/a/b/ a]
    create: ["sed -n 'w out' a", "sed 's/a/b/w out' a", "sed -n '/x/{p;W out\n}' a"]
    exec: [ "sed '1e id' a", "sed 's/a/b/e' a", sed -f script.sed a, sed 'w a' -e p, 'sed "s/a/$X/" a']
    secrets: ["sed 'r .env' a", sed -n p .env]
    settings:
      - sed -i 's/a/b/' ~/.claude/settings.json
      - sed -i'../*' s/a/b/ .zshrc
      - sed --in-place='.git/hooks/*' s/a/b/ pre-commit
      - sed --in-pl=.json s/a/b/ .mcp
      - sed -i n s/a/b/ .mcp.jso

gawk:
  does: flags-first
  flags: -Fv= -e=awk -f=pattern-file --source=awk --file=pattern-file --field-separator= --assign= --posix --traditional --re-interval --csv -bM
  operands: awk read
  when: {-i= --include=: {does: update, operands: awk edit}}
  examples:
    harmless: ["gawk -M --field-separator , -e '{print $1}' a"]
    update: ["gawk -i inplace '{print}' a"]
    exec: ['gawk ''{system("id")}'' -e 1']

# BSD's awk skips a word of flags that it does not know, and takes the next word for the script.
awk mawk nawk:
  does: flags-first
  flags: -Fv= -f=pattern-file --posix --traditional --re-interval --csv
  operands: awk read
  when: {-i= --include=: {does: update, operands: awk edit}, -e=awk --source=awk --file=pattern-file: exec}
  examples:
    harmless:
      - awk '{print $1}' a
      - awk -F'|' '$3 > 100 && /a|b/ {n++} END {print n / 2, (n > 1)}' a
      - awk '{printf "%s > %s | system\n", $1, $2}' a
      - awk 'BEGIN {print ENVIRON["HOME"] > "/dev/stderr"}'
    create: ['awk ''{print > "out"}'' a']
    update: ["awk '{print >> $1}' a", "awk -i inplace '{print}' a"]
    exec:
      - awk 'BEGIN {system("id")}'
      - awk '{print | "sh"}' a
      - awk 'BEGIN {"id" | getline}'
      - awk -f x.awk a
      - awk '{system("id")}' -e 1
      - awk -e1 'BEGIN {system("id")}'
      - awk --assign 'BEGIN {system("id")}' 1
      - awk -bv 'BEGIN {system("id")}' 1
    secrets: ["awk 'BEGIN {for (k in ENVIRON) print k}'", 'awk ''BEGIN {while ((getline l < ".env") > 0) print l}''']

jq gojq jaq:
  flags: >
    -rcsneRSMCaj0 --raw-output --raw-output0 --compact-output --slurp --null-input --exit-status --raw-input --sort-keys --tab
    --monochrome-output --color-output --ascii-output --join-output --seq --stream --unbuffered --indent= --args --jsonargs
    --arg=text+text --argjson=text+text --slurpfile=text+read --rawfile=text+read -f=pattern-file --from-file=pattern-file
  operands: jq read
  info: -V -h
  examples:
    harmless: [jq .scripts package.json, "jq -r --arg n x '.[] | select(.env == \"env\") | {env: .env}' a.json"]
    secrets: [jq -n env, "jq -n '$ENV.API_KEY'", jq -R . .env, "jq -n '\"\\(env)\"'", jq -n --rawfile a .env '$a']

yq tomlq xq:
  flags: -rPCMNnejcyY -opI= --output-format= --input-format= --indent= --prettyPrint --no-colors --no-doc --null-input --unwrapScalar --exit-status
  groups: e eval ea eval-all
  operands: jq read
  when: {-i --inplace --in-place: {does: update, operands: jq edit}}
  examples: {harmless: [yq .services compose.yaml, yq e -o json . a.yaml], update: ["yq -i '.a = 1' a.yaml"], secrets: [yq . secrets.yaml]}

diff3:
  flags: -AeE3xXimaT -L=
  operands: read
  examples: {harmless: [diff3 -m a b c], exec: [diff3 -x --diff-program=sh a b c]}

diff colordiff:
  does: recursive follows
  flags: any -UCxIWFLS= --exclude=exclude --label= --from-file=read --to-file=read -X=read
  operands: read
  when: {-q --brief: quiet, -l --paginate --diff-program= --difftype=: exec}
  examples: {harmless: [diff -u a b, diff -rq a b, diff <(sort a) <(sort b)], secrets: [diff .env .env.example, diff --from-file=.env a]}

# It hands the name of a compressed file to a shell.
diffstat:
  flags: -blmt -pw=
  operands: none
  examples: {harmless: [git diff | diffstat, diffstat -p1 < a.diff], exec: [diffstat -o out, "diffstat '$(id).gz'"]}

sdiff:
  does: recursive
  flags: -sbBiWlaEZt -w= --suppress-common-lines --width= -o=write
  operands: read
  examples: {harmless: [sdiff -s a b], create: [sdiff -o c a b], secrets: [sdiff ~ empty]}

# `-p` gives a command to some versions, and more flags can follow the number of `-x4`.
less more most zless zmore:
  flags: -NSRrFXinqsEeMmfGgJKwx0123456789 --NUMBER --RAW-CONTROL-CHARS --chop-long-lines -oO=write --log-file=write
  operands: read
  examples: {harmless: [less -N -x4 a.log], exec: ["less '+!id' a", "more -p '!id' a"], create: [less -o out a, less -x4Oout], secrets: [more .env]}

bat batcat:
  flags: -pnAPfuS -lrH= --plain --number --show-all --language= --line-range= --highlight-line= --style= --color= --theme= --paging= --wrap= --no-pager --decorations=
  operands: read
  examples: {harmless: [bat -p a.rs], exec: [bat --pager=sh a.rs]}

tee:
  flags: -aip --append --ignore-interrupts
  operands: write
  examples: {harmless: [ls | tee /dev/null], create: [ls | tee out.txt], settings: [echo x | tee -a ~/.zshrc], wipe: [echo x | sudo tee /dev/sda]}

sponge:
  flags: -a
  operands: write
  examples: {create: [sort a | sponge a]}

# One base64 takes a second operand for its output.
base64 base32 basenc:
  flags: -dD -wb= --decode --wrap= --ignore-garbage --base64url -i?read --input=read -o=write --output=write
  operands: read output
  examples: {harmless: [base64 -d a.b64, base64 -i a.png], secrets: [base64 .env], create: [base64 -o out a, base64 -d a.b64 a]}

xxd:
  does: long-flags flags-first
  flags: -r -p -ps -plain -i -b -u -e -a -E -d -l= -s= -c= -g= -o= -len= -cols= -seek= -l1* -l2* -l3* -l4* -l5* -l6* -c1* -c2* -c3* -g1 -g2 -g4
  operands: read output
  examples: {harmless: [xxd -l 64 a.bin], create: [xxd -r a.hex a.bin]}

iconv:
  flags: -cls -ft= --from-code= --to-code= --list -o=write --output=write
  operands: read
  examples: {harmless: [iconv -f latin1 -t utf8 a], create: [iconv -o b a]}

split csplit:
  does: create
  flags: -dkszx -lbnaCf= --lines= --bytes= --additional-suffix=
  operands: read text
  when: {--filter=shell: exec}
  examples: {create: [split -l 100 a], secrets: [split .env]}

dos2unix unix2dos recode:
  does: update
  operands: edit
  examples: {update: [dos2unix a.txt]}

patch:
  does: update
  examples: {update: [patch -p1 < fix.diff]}

sd:
  does: update
  operands: text text edit
  examples: {update: [sd old new a.txt]}

bc:
  flags: -lqsw --mathlib --quiet
  operands: read
  examples: {harmless: [echo 1+2 | bc -l]}

envsubst:
  does: secret
  examples: {secrets: [envsubst < template]}

# `--c14n`, like `--noent`, loads the files and addresses that a document names.
xmllint:
  flags: --noout --format --xpath= --html --nonet --noblanks --recover --encode= --pretty= --output=write -o=write
  operands: file-or-address
  examples: {harmless: [xmllint --format a.xml], exec: ["xmllint ftp://example.com/a", xmllint --shell a.xml, xmllint --c14n a.xml]}

csvlook csvcut csvstat csvgrep csvjson csvsort:
  flags: any
  operands: read
  examples: {harmless: [csvcut -c 1 a.csv]}

in2csv:
  flags: -ntHI -fkdeK= --names --sheet= --format= --key= --no-inference --no-header-row
  operands: read
  examples: {harmless: [in2csv --sheet Costs a.xlsx], exec: [in2csv --write-sheets - a.xlsx]}

pdftotext:
  does: long-flags
  flags: -layout -raw -q -nopgbrk -f= -l= -enc=
  operands: file-or-address output
  when: {operand: create, operands: read}
  examples: {harmless: [pdftotext -layout a.pdf -], create: [pdftotext a.pdf, pdftotext a.pdf a.txt]}

pdfinfo pdffonts mediainfo:
  operands: file-or-address
  examples: {harmless: [pdfinfo a.pdf]}

# A name that starts with a bar is a command, also on a line of a playlist.
soxi:
  flags: -TtrcsdDbBpea
  operands: file-or-address
  examples: {harmless: [soxi -D a.wav], exec: ["soxi '|id'", soxi songs.m3u]}

vi vim nvim view ex ed nano pico emacs micro hx code subl:
  does: exec
  examples: {harmless: [vim --version], exec: [vim a.txt], settings: [nano ~/.claude/settings.json]}
