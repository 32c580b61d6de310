#include "record/journal.h"

#include "os/clock.h"
#include "record/extraction.h"
#include "term/messages.h"

HmJournal *hm_journal_new(int fd, const char *name)
{
    HmJournal *journal = g_new(HmJournal, 1);
    *journal = (HmJournal){.writer = hm_writer_new(fd, name),
                           .program = hm_program_new(),
                           .began = hm_now(),
                           .notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return journal;
}

void hm_journal_free(HmJournal *journal)
{
    if (!journal)
        return;
    hm_writer_free(journal->writer);
    hm_program_free(journal->program);
    g_hash_table_unref(journal->notes);
    g_free(journal);
}

void hm_journal_advance(HmJournal *journal, uint64_t time)
{
    if (time > journal->began + journal->now)
        journal->now = time - journal->began;
}

void hm_journal_add(HmJournal *journal, HmEvent *event)
{
    event->time = journal->now;
    if (journal->observer.add)
        hm_emit(&journal->observer, event);
    g_autoptr(GError) error = NULL;
    /* An event that fails here would fail every report of the recording. */
    if (!hm_program_apply(journal->program, event, &error)) {
        hm_journal_note(journal, "Some tables were left out: %s.", error->message);
        return;
    }
    hm_writer_add(journal->writer, event);
    hm_extraction_see(journal, event);
}

static void add_from_sink(void *journal, HmEvent *event)
{
    hm_journal_add(journal, event);
}

HmEventSink hm_journal_sink(HmJournal *journal)
{
    return (HmEventSink){add_from_sink, journal};
}

void hm_journal_note(HmJournal *journal, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_hash_table_add(journal->notes, text))
        return;
    hm_say("%s", text);
    hm_journal_add(journal, &(HmEvent){.kind = HM_EVENT_NOTE, .text = text});
}

void hm_journal_gap(HmJournal *journal, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *unseen = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    hm_say("%c%s. %s", g_ascii_toupper(*unseen), unseen + 1, remedy);
    hm_journal_add(journal, &(HmEvent){.kind = HM_EVENT_GAP, .gap = {unseen, remedy}});
}
