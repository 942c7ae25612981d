/* Writes rows as aligned text, TSV, CSV or JSON, in bounded memory. One thread at a time. */
#ifndef SX_VIEWS_PRINTER_H
#define SX_VIEWS_PRINTER_H
#include "views/output.h"
#include "views/table.h"

typedef struct sx_printer sx_printer;

/* `format` is "text", "tsv", "csv" or "json". The columns and the output outlive the printer. */
sx_status sx_printer_create(const char *format, const sx_column *columns, size_t count,
                            sx_output *output, sx_printer **out, sx_error *err);
sx_row_sink sx_printer_sink(sx_printer *printer);
/* After the last row: writes what it held back, and flushes the output. */
sx_status sx_printer_finish(sx_printer *printer, sx_error *err);
/* Accepts NULL. */
void sx_printer_free(sx_printer *printer);
/* On a pointer variable: frees it when it leaves scope. */
#define SX_AUTO_PRINTER __attribute__((cleanup(sx_printer_free_variable)))
void sx_printer_free_variable(sx_printer **printer);

/* Appends a cell as people read it: printable, with its unit, and "-" for null. */
void sx_cell_print(sx_buf *out, sx_value cell, sx_unit unit, sx_buf *scratch);

#endif
