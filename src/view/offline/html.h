/* One HTML file that holds the GUI and packed JSON values. A value is compressed and written in
 * base64, so no name in it can be read as markup. web/src/offline/backend.ts reads them. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* The caller checks the file for write errors. */
void html_begin(FILE *file);
void html_add_value(FILE *file, const json_t *value);
