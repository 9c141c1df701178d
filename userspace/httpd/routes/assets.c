// SPDX-License-Identifier: MIT
/* GET / and GET /openapi.yaml */
#include <stdio.h>
#include <string.h>

#include "routes.h"

/* Builds files into the program, as one string. */
#define TEXT_OF(file) ".incbin \"userspace/httpd/" file "\"\n"
#define EMBED(name, texts)                                                                  \
	asm(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n" texts \
	    ".byte 0\n.popsection")

EMBED(page_html, TEXT_OF("page/page.html"));
EMBED(page_css, TEXT_OF("page/page.css"));
EMBED(page_js, TEXT_OF("page/common.js") TEXT_OF("page/decoder.js") TEXT_OF("page/maker.js")
		       TEXT_OF("page/service.js"));
EMBED(openapi_yaml, TEXT_OF("openapi.yaml"));

/* The nonce lets the browser run our script and style, and nothing that an id might smuggle in. */
enum MHD_Result route_page(struct request *request)
{
	const char *head_end = strstr(page_html, "</head>");
	char nonce[SNOWFLAKE_TEXT_SIZE], *policy, *body;
	uint8_t random[SNOWFLAKE_UID_SIZE];
	struct MHD_Response *response;
	int size;

	if (snowflake_uuid4(random))
		return MHD_NO;
	snowflake_format_uuid(random, nonce);
	size = asprintf(&body,
			"%.*s<style nonce=\"%s\">\n%s</style>\n"
			"<script type=\"module\" nonce=\"%s\">\n%s</script>\n%s",
			(int)(head_end - page_html), page_html, nonce, page_css, nonce, page_js,
			head_end);
	if (size < 0)
		return MHD_NO;
	policy = TEXT(
		"default-src 'none'; script-src 'nonce-%s'; style-src 'nonce-%s'; img-src data:; "
		"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
		nonce, nonce);
	response = response_text("text/html; charset=utf-8", body, size);
	return reply(request, MHD_HTTP_OK,
		     response_header(response, "Content-Security-Policy", policy));
}

enum MHD_Result route_openapi(struct request *request)
{
	return reply(request, MHD_HTTP_OK,
		     response_text("application/yaml", strdup(openapi_yaml), strlen(openapi_yaml)));
}
