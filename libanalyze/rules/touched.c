#include "rules/touched.h"

#include "layout/spelling.h"

enum {
    MOST_TYPES = 1024 /* damaged tables can nest types in a cycle, or in unions that branch at every level */
};

typedef struct {
    const HmLayout *tables;
    HmTouchedVisitor *visit;
    void *context;
    unsigned budget;
} Walk;

static void enter_array(Walk *walk, const HmType *type, uint64_t stride, HmTouch touch);

/* The touch's offset counts from the start of `type`. */
static void enter_type(Walk *walk, const HmType *type, HmTouch touch)
{
    if (!type || !walk->budget)
        return;
    walk->budget--;
    for (guint i = 0; i < type->fields->len; i++) {
        const HmField *field = &g_array_index(type->fields, HmField, i);
        uint64_t start = MAX(touch.offset, field->offset), end = touch.offset + touch.size;
        if (field->kind != HM_FIELD_FLEX)
            end = MIN(end, field->offset + field->size);
        if (start >= end)
            continue;
        HmTouch inner = touch;
        inner.offset = start - field->offset;
        inner.size = end - start;
        inner.share = start > touch.offset ? 0 : touch.share;
        walk->visit(type, field, &inner, walk->context);
        enter_array(walk, hm_layout_field_type(walk->tables, field), field->element_size, inner);
    }
}

static void enter_array(Walk *walk, const HmType *type, uint64_t stride, HmTouch touch)
{
    touch.offset %= MAX(stride, 1);
    uint64_t end = touch.offset + touch.size;
    touch.size = MIN(end, stride) - touch.offset;
    enter_type(walk, type, touch);
    if (end > stride)
        enter_type(walk, type,
                   (HmTouch){touch.sighting, touch.user, 0, MIN(end - stride, stride), touch.is_write, 0});
}

void hm_visit_touched_fields(const HmLayout *tables, const HmTouch *touch, HmTouchedVisitor *visit,
                             void *context)
{
    const HmObject *object = &touch->sighting->object;
    g_auto(HmShape) shape = hm_shape_parse(object->type, object->element_size);
    enter_array(&(Walk){tables, visit, context, MOST_TYPES},
                hm_layout_element_type(tables, shape.type, shape.size), shape.size, *touch);
}
