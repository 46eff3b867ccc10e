#include "cli/output/sites.h"

#include "cli/output/columns.h"

void sites_write_header(FILE *file)
{
    fputs("point,function,module,offset", file);
    for (int value = 0; value < PROFILE_VALUES; value++)
        fprintf(file, ",%s", profile_value_name(value));
    fputs("\r\n", file);
}

void sites_write(FILE *file, int64_t point, const struct profile *profile)
{
    for (int64_t index = 0; index < profile->count; index++) {
        const struct profile_row *row = &profile->rows[index];
        fprintf(file, "%lld,", (long long)point);
        columns_write_cell(file, row->site.function, true);
        putc(',', file);
        columns_write_cell(file, row->site.module, true);
        fprintf(file, ",%lld", (long long)row->site.offset);
        for (int value = 0; value < PROFILE_VALUES; value++)
            fprintf(file, ",%.9g", row->values[value]);
        fputs("\r\n", file);
    }
}
