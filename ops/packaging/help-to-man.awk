# Turns one --help into roff. `command` is its name without "dimkey", and empty for the program.

function roff(text) {
  gsub(/\\/, "\\e", text)
  gsub(/-/, "\\-", text)
  gsub(/'/, "\\(aq", text)
  gsub(/`/, "\\(ga", text)
  sub(/^ +/, "", text)
  return "\\&" text
}

function begin_item(name, text) {
  print ".TP\n.B " roff(name)
  if (text != "") print roff(text)
  in_item = 1
}

NR == 1 { usage = substr($0, length("Usage: ") + 1); next }
NR == 2 { next }
NR == 3 && command == "" {
  sub(/\.$/, "")
  print ".SH NAME\ndimkey \\- " tolower($0) "\n.SH SYNOPSIS\n.B " roff(usage) "\n.SH DESCRIPTION"
  next
}
NR == 3 { print ".SS \"dimkey " command "\"\n.B " roff(usage) "\n.PP" }

/^Options of every command/ {
  if (command != "") exit
  print ".SH OPTIONS"
  next
}
/^Commands/ { in_commands = 1; print ".PP\nCommands:"; next }
/^$/ { in_commands = in_item = 0; gap = 1; next }

in_commands { name = $1; sub(/^ +[^ ]+/, ""); begin_item(name, $0); next }
/^(  -[a-zA-Z], |      )--/ {
  sub(/^ +/, "")
  end = index($0 "  ", "  ")
  begin_item(substr($0, 1, end - 1), substr($0, end + 2))
  gap = 0
  next
}
in_item && /^ / { print roff($0); next }

gap { print ".PP"; gap = 0 }
/^ / { line = roff("x" $0); sub(/x/, "", line); print ".EX\n" line "\n.EE"; next }
{ print roff($0) }
