# SPDX-License-Identifier: MIT
#
# Reads ./pages and then the sources of one page, and prints Markdown in the shape of a man page:
#
# - The title becomes NAME, and a code block right under it becomes SYNOPSIS.
# - A table becomes a list with the first column as tags, because prose in columns does not
#   fit a terminal.
# - A link becomes its text and the man page or file that it leads to. Pictures are left out.

function reference(name,    dot) {
	dot = length(name) - 1
	return "**" substr(name, 1, dot - 1) "**(" substr(name, dot + 1) ")"
}

function link(text, target,    to) {
	if (target ~ /^https?:/)
		return text " (`" target "`)"
	sub(/#.*/, "", target)
	if (target !~ /^[^\/]*\.md$/)
		return text
	if (!(target in page_of))
		return text == target ? "*" target "*" : text " (*" target "*)"
	to = page_of[target]
	if (to == page)
		return text
	if (text == target || text == substr(to, 1, length(to) - 2))
		return reference(to)
	return text " (" reference(to) ")"
}

function without_links(text,    done, before, found, middle) {
	while (match(text, /!?\[[^][]*\]\([^() ]*\)/)) {
		before = substr(text, 1, RSTART - 1)
		found = substr(text, RSTART, RLENGTH - 1)
		text = substr(text, RSTART + RLENGTH)
		middle = index(found, "](")
		done = done before
		if (found !~ /^!/)
			done = done link(substr(found, 2, middle - 2), substr(found, middle + 2))
	}
	return done text
}

# A link may span lines, so text is held until its paragraph ends.
function flush() {
	printf "%s", without_links(held)
	held = ""
}

function section(title) {
	print "\n## " toupper(title) "\n"
	under_title = 0
}

function split_row(cells,    count, i) {
	gsub(/\\\|/, "\001")
	count = split($0, cells, / *\| */)
	for (i = 1; i <= count; i++)
		gsub(/\001/, "|", cells[i])
	return count - 1
}

function print_row(    cells, count, i, text) {
	count = split_row(cells)
	for (i = 3; i <= count; i++) {
		if (cells[i] == "")
			continue
		if (text != "")
			text = text (text ~ /[.;]$/ ? " " : "; ")
		if (heading[i] != "" && heading[i] !~ /^(meaning|what it does)$/)
			text = text "*" heading[i] ":* "
		text = text cells[i]
	}
	print without_links(cells[2] "\n: " (text == "" ? "-" : text)) "\n"
}

FNR == NR {
	if (/^#/)
		next
	for (i = split($2, files, ","); i; i--)
		page_of[files[i]] = $1
	if ($1 != page) {
		others = others (others == "" ? "" : ", ") reference($1)
		next
	}
	name = substr(page, 1, length(page) - 2)
	print toupper(name), substr(page, length(page)), "\"\" \"snowflake @VERSION@\"\n==="
	section("name")
	$1 = $2 = ""
	sub(/^ */, "")
	print name " - " $0
	next
}

/^ *```/ {
	flush()
	if (under_title) {
		section("synopsis")
		synopsis = 1
	} else if (synopsis) {
		synopsis = 0
		described = 0
	}
	in_code = !in_code
	print
	next
}

in_code { print; next }

/^# / && !titles++ { under_title = 1; next }

/^##? / {
	flush()
	sub(/^#* /, "")
	gsub(/`/, "")
	section($0)
	described = 1
	next
}

NF && !described++ { section("description") }

/^\|/ {
	flush()
	if (!rows++)
		split_row(heading)
	else if (rows > 2)
		print_row()
	next
}

{
	rows = 0
	held = held $0 "\n"
}

END {
	flush()
	section("see also")
	print others "\n\nThe files named *.md* are in *@PREFIX@/share/doc/snowflake-id*."
}
