#include "input/perf/survey.h"

#include "base/order.h"

enum {
    MOST_NEWS = 4 << 20,
};

typedef struct {
    HmPerfHeader *header;
    HmSurvey *survey;
    uint64_t records;
    uint64_t lost_in_place, lost_by_summary;
} Surveyor;

bool hm_survey_time_news(const HmPerfHeader *header, const uint8_t *bytes, size_t size, HmTimedRecord *record,
                         GError **error)
{
    HmRecord news;
    if (!hm_record_decode(&record->event->format, bytes, size, &news))
        return hm_perf_file_damaged(&header->file, HM_RECORD_TOO_SHORT, error);
    record->time = news.time;
    if (news.type == PERF_RECORD_LOST || news.type == PERF_RECORD_LOST_SAMPLES)
        record->lost = news.lost;
    /* At the end perf sums up each event's losses, without a time. Most of them have been counted. */
    if (!hm_record_is_news(news.type) || (news.type == PERF_RECORD_LOST_SAMPLES && !news.time))
        record->event = NULL;
    return true;
}

static void add_news(HmSurvey *survey, uint64_t time)
{
    if (survey->news_times && g_array_append_val(survey->news_times, time)->len > MOST_NEWS)
        g_clear_pointer(&survey->news_times, g_array_unref);
}

static bool take_record(uint32_t type, const uint8_t *bytes, size_t size, void *context, GError **error)
{
    Surveyor *surveyor = context;
    HmSurvey *survey = surveyor->survey;
    HmTimedRecord record;
    if (!hm_survey_time_record(surveyor->header, type, bytes, size, &record, error))
        return false;
    if (!record.event) {
        surveyor->lost_by_summary += record.lost;
        return true;
    }

    if (type == PERF_RECORD_SAMPLE) {
        survey->first_sample = MIN(survey->first_sample, record.time);
    } else {
        surveyor->lost_in_place += type == PERF_RECORD_LOST ? record.lost : 0;
        add_news(survey, record.time);
    }
    if (surveyor->records++ % HM_SURVEY_BLOCK == 0)
        g_array_append_vals(survey->horizons, &(uint64_t){UINT64_MAX}, 1);
    uint64_t *earliest = &g_array_index(survey->horizons, uint64_t, survey->horizons->len - 1);
    *earliest = MIN(*earliest, record.time);
    return true;
}

static int compare_times(const void *a, const void *b)
{
    return HM_ASCENDING(*(const uint64_t *)a, *(const uint64_t *)b);
}

HmSurvey *hm_survey_new(HmPerfHeader *header, GError **error)
{
    g_autoptr(HmSurvey) survey = g_new(HmSurvey, 1);
    *survey = (HmSurvey){g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                         g_array_new(FALSE, FALSE, sizeof(uint64_t)), UINT64_MAX, 0};
    Surveyor surveyor = {.header = header, .survey = survey};
    if (!hm_perf_file_walk(&header->file, take_record, &surveyor, &header->cut_short, error))
        return NULL;
    uint64_t *horizons = (uint64_t *)survey->horizons->data;
    for (size_t i = survey->horizons->len; i-- > 1;)
        horizons[i - 1] = MIN(horizons[i - 1], horizons[i]);
    if (survey->news_times)
        g_array_sort(survey->news_times, compare_times);
    survey->lost = surveyor.lost_by_summary - MIN(surveyor.lost_by_summary, surveyor.lost_in_place);
    return g_steal_pointer(&survey);
}

void hm_survey_free(HmSurvey *survey)
{
    if (!survey)
        return;
    g_array_unref(survey->horizons);
    g_clear_pointer(&survey->news_times, g_array_unref);
    g_free(survey);
}
