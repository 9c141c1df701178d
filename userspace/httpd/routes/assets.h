/* SPDX-License-Identifier: MIT */
/* Files that assets.c builds into the program, as strings. */
#ifndef HTTPD_ASSETS_H
#define HTTPD_ASSETS_H

#pragma GCC visibility push(hidden)
extern const char page_html[], page_css[], page_js[], openapi_yaml[];
#pragma GCC visibility pop

#endif
