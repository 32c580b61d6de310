/*
 * A further table of descriptors. The limit on open files holds for each table and not for the process, so a
 * thread with a table of its own has room for as many again. It dies with the process, which closes them.
 */
#pragma once

typedef struct HmDescriptorTable HmDescriptorTable;

/* It starts as a copy of the caller's. NULL, with errno set, if there can be no other. */
HmDescriptorTable *hm_descriptor_table_new(void);
void hm_descriptor_table_free(HmDescriptorTable *table);

typedef void HmTableWork(void *context);

/* Does the work where the table's descriptors are valid, and waits for it. NULL is the caller's own table. */
void hm_descriptor_table_call(HmDescriptorTable *table, HmTableWork *work, void *context);
