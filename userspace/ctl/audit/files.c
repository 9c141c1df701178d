// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/decimal.h"
#include "common/find.h"
#include "common/log.h"
#include "ctl/support/progress.h"
#include "ctl/support/rounding.h"
#include "files.h"

struct visit {
	struct pass *pass;
	const char *name;
	int fd;
	uint64_t size, offset;
	uint64_t ids, refused;
	struct rounding rounding;
	struct input input;
};

const char *file_name(const struct id_file *file)
{
	return strcmp(file->path, "-") != 0 ? file->path : "standard input";
}

static ssize_t read_bytes(void *context, void *buf, size_t size)
{
	struct visit *visit = context;
	const char *doing = visit->pass->again ? "finding the duplicates" : "reading";
	uint64_t ids = visit->pass->ids + visit->ids;
	ssize_t got;

	if (visit->pass->enough)
		return -ECANCELED;
	if (visit->offset < visit->size)
		show_progress("%s: %" PRIu64 " ids, %" PRIu64 "%% of this file", doing, ids,
			      visit->offset * 100 / visit->size);
	else if (visit->offset)
		show_progress("%s: %" PRIu64 " ids", doing, ids);
	got = read(visit->fd, buf, size);
	if (got < 0)
		return -errno;
	visit->offset += (uint64_t)got;
	return got;
}

static const char *hint_for(const struct visit *visit, struct span text)
{
	if (visit->ids || visit->refused || visit->pass->format->column)
		return "";
	for (const char *at = text.at; at < text.end; at++) {
		if (*at && strchr(CSV_DELIMITERS, *at))
			return " (a table needs --column)";
		if (*at < ' ' || *at > '~')
			return " (binary ids need --encoding raw)";
	}
	return "";
}

static void refuse_text(struct visit *visit, struct span text, const char *cause, uint64_t line)
{
	struct pass *pass = visit->pass;

	if (!pass->again && pass->refused + visit->refused < pass->limit)
		log_line(LOG_ERR, "%s: %s %" PRIu64 ": %s%s%s%s", visit->name,
			 pass->raw ? "id" : "line", line,
			 text.at ? QUOTED(text.at, span_length(text)) : "", text.at ? ": " : "",
			 cause, hint_for(visit, text));
	visit->refused++;
}

static void reject_row(struct input *input, const char *cause, uint64_t line)
{
	refuse_text(container_of(input, struct visit, input), (struct span){ 0 }, cause, line);
}

static void take_text(struct input *input, struct span text, uint64_t line)
{
	struct visit *visit = container_of(input, struct visit, input);
	const struct decoder *decoder = &input->format->decoder;
	struct snowflake_cause cause;
	struct id_bits id = { 0 };
	bool plain = !decoder->kind && decoder->encoding == SNOWFLAKE_ENCODING_DEC &&
		     plain_decimal(text, &id.id);

	if ((!plain && find_alone(decoder, text.at, span_length(text), &id, &cause)) ||
	    visit->pass->take(visit->pass, &id, line, &cause)) {
		refuse_text(visit, text, cause.text, line);
		return;
	}
	visit->ids++;
	rounding_add(&visit->rounding, &decoder->layout, id.id);
}

static int read_raw(struct visit *visit, struct snowflake_cause *cause)
{
	struct snowflake_reader *reader;
	struct snowflake_item item;
	struct id_bits id = { 0 };
	int err;

	if (snowflake_reader_open(&reader, SNOWFLAKE_FORMAT_RAW, NULL, read_bytes, visit))
		die("out of memory");
	while ((err = snowflake_reader_next(reader, &item, cause)) ? err == -EBADMSG :
								     !!item.text) {
		if (!err)
			memcpy(&id.id, item.text, sizeof(id.id));
		if (err || visit->pass->take(visit->pass, &id, item.line, cause))
			refuse_text(visit, (struct span){ 0 }, cause->text, item.line);
		else
			visit->ids++;
	}
	snowflake_reader_close(reader);
	return err;
}

static void comment(const struct visit *visit, int err, const struct snowflake_cause *cause)
{
	const char *column = visit->pass->format->column;

	if (err == -EINVAL && column)
		log_line(LOG_ERR, "%s: --column %s: %s", visit->name,
			 QUOTED(column, strlen(column)), cause->text);
	else if (err)
		log_line(LOG_ERR, "%s: %s", visit->name, cause->text);
	else if (!visit->ids && !visit->refused)
		log_line(LOG_WARNING, "%s: warning: it holds no ids; did the export work?",
			 visit->name);
	else
		visit->pass->rounded |= warn_if_rounded(&visit->rounding, visit->name);
}

void read_file(struct pass *pass, struct id_file *file)
{
	bool is_stdin = !strcmp(file->path, "-");
	struct visit visit = {
		.pass = pass,
		.name = file_name(file),
		.fd = is_stdin ? STDIN_FILENO : open(file->path, O_RDONLY | O_CLOEXEC | O_NOCTTY),
		.input = { pass->format, take_text, reject_row,
			   .stream = { .source = read_bytes, .context = &visit } },
	};
	struct snowflake_cause cause;
	struct stat status;
	int err;

	if (visit.fd < 0 || fstat(visit.fd, &status)) {
		err = refuse(&cause, EIO, "%s", strerror(errno));
	} else {
		file->regular = S_ISREG(status.st_mode);
		if (file->regular) {
			file->start =
				lseek(visit.fd, file->start, pass->again ? SEEK_SET : SEEK_CUR);
			visit.size = (uint64_t)status.st_size;
		}
		err = pass->raw ? read_raw(&visit, &cause) : input_read(&visit.input, &cause);
	}
	if (visit.fd >= 0 && !is_stdin)
		close(visit.fd);
	if (!pass->again)
		comment(&visit, err, &cause);
	pass->ids += visit.ids;
	pass->refused += visit.refused;
	pass->empty += visit.input.empty;
	pass->unread_files += err != 0;
	pass->inexact |= pass->raw || visit.rounding.exact < visit.rounding.ids;
}
