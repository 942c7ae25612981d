/* Which elements and attributes may stand where. What depends on their values is the compiler's. */
#include "analyses/xml/document.h"

typedef struct rule {
    const char *type;
    /* NAME, then ! if required, then =WORD|WORD if it is one of those. A last * allows any. */
    const char *attributes;
    /* Groups in order, each NAME|NAME and then ?, * or +. NAME:TYPE if the two differ. */
    const char *children;
} rule;

#define BOOLEAN "=true|false|1|0"
#define UNIT "unit=ns|us|ms|s"
#define CONDITIONS "condition|not:if|and|or:and"
#define VIEW_PARTS "display:viewStep? id:viewStep? parent:viewStep? name:viewStep?"

static const rule rules[] = {
    {"tmfxml", "*", "stateProvider|pattern|callstack|timeGraphView|xyView*"},
    {"stateProvider", "id! version!", "head? definedValue|location|mappingGroup|eventHandler+"},
    {"head", "", "traceType:named* label? viewLabelPrefix:label?"},
    {"named", "id!", ""},
    {"label", "value", ""},
    {"definedValue", "name! value! color", ""},
    {"location", "id! *", "stateAttribute*"},
    {"mappingGroup", "id!", "entry:mapEntry+"},
    {"mapEntry", "", "stateValue+"},
    {"eventHandler", "eventName! *", "stateChange+"},
    {"stateChange", "",
     "if? then:stateChange? else:stateChange? stateAttribute* stateValue? futureTime:stateValue?"},
    {"if", "*", CONDITIONS},
    {"and", "*", CONDITIONS "+"},
    {"condition", "operator=eq|ne|lt|le|gt|ge",
     "timerange|elapsedTime|field? stateAttribute* stateValue*"},
    {"field", "name!", ""},
    {"timerange", UNIT, "in|out:in"},
    {"in", "begin! end!", ""},
    {"elapsedTime", UNIT, "less|equal:less|more:less"},
    {"less", "since! value!", ""},
    {"stateAttribute", "type!=constant|eventField|eventName|location|query|pool|null value",
     "stateAttribute*"},
    {"stateValue",
     "type!=int|long|string|null|delete|eventField|eventName|query|script value id mappingGroup "
     "increment" BOOLEAN " update" BOOLEAN " stack=push|pop|popAll|peek "
     "forcedType=int|long|double|string scriptEngine=nashorn|rhino",
     "stateAttribute* stateValue*"},
    {"pattern", "id! version!",
     "head? storedField* definedValue* location* mappingGroup* patternHandler"},
    {"storedField", "id! alias", ""},
    {"patternHandler", "initial", "test|action|fsm:state+"},
    {"test", "id!", "if?"},
    {"action", "id!", "stateChange|segment|fsmScheduleAction:named|action*"},
    {"segment", "", "segType segTime? segContent?"},
    {"segType", "segName", "segName?"},
    {"segName", "", "stateValue"},
    {"segTime", "", "begin:stateValue? end:stateValue|duration:stateValue?"},
    {"segContent", "", "segField+"},
    {"segField", "name! type!=int|long|string|null value", "stateValue?"},
    {"state", "id! initial automatic multiple" BOOLEAN " consuming" BOOLEAN,
     "onentry? onexit:onentry? precondition:transition* initial? initialState:initial? state* "
     "final:named? transition*"},
    {"onentry", "action!", ""},
    {"initial", "", "transition+"},
    {"transition", "event cond target action saveStoredFields clearStoredFields", ""},
    {"callstack", "id!", "callstackGroup+ analysis:named|pattern|stateProvider+"},
    {"callstackGroup", "name", "level+ thread? host?"},
    {"level", "path!", ""},
    {"thread", "level cpu type=name|value", ""},
    {"host", "level! type=name|value", ""},
    {"timeGraphView", "id!", "head:viewHead? definedValue* entry*"},
    {"xyView", "id!", "head:viewHead? entry:series"},
    {"viewHead", "", "analysis* label?"},
    {"analysis", "id! ssid", ""},
    {"entry", "path! analysisId displayText" BOOLEAN, VIEW_PARTS " entry*"},
    {"series", "path! displayType=absolute|delta", "display:viewStep? name:viewStep?"},
    {"viewStep", "type!=constant|location|query|self value reference=relative|absolute",
     "stateAttribute:viewStep*"},
};

typedef struct checker {
    const char *origin;
    sx_arena *arena;
    sx_notes *notes;
    sx_error *err;
} checker;

static const rule *rule_for(sx_text type)
{
    const rule *found = rules;
    while (!sx_text_is(type, found->type)) {
        found++;
    }
    return found;
}

/* What stands before the first of these characters. */
static sx_text before(sx_text text, const char *stops)
{
    return (sx_text){text.data, SX_MIN(text.size, strcspn(text.data, stops))};
}

static void offer(const checker *self, sx_nearest *nearest, sx_text name)
{
    const char *copy = sx_arena_copy(self->arena, name.data, name.size);
    if (copy) {
        sx_nearest_offer(nearest, copy);
    }
}

static sx_status check_word(const checker *self, const sx_xml_element *element,
                            const sx_xml_attribute *attribute, sx_text words)
{
    sx_text rest = words;
    for (sx_text word; sx_text_next(&rest, '|', &word);) {
        if (sx_text_is(word, attribute->value)) {
            return SX_OK;
        }
    }
    sx_nearest nearest = {.wrong = sx_text_of(attribute->value)};
    rest = words;
    for (sx_text word; sx_text_next(&rest, '|', &word);) {
        offer(self, &nearest, word);
    }
    sx_xml_refuse(self->origin, element, self->err, "%s=\"%s\" is not one of %.*s", attribute->name,
                  attribute->value, SX_TEXT_ARG(words));
    return sx_nearest_hint(&nearest, SX_EFORMAT, self->err);
}

static sx_status check_attribute(const checker *self, const sx_xml_element *element,
                                 const sx_xml_attribute *attribute, const rule *type)
{
    sx_text rest = sx_text_of(type->attributes);
    for (sx_text spec; sx_text_next(&rest, ' ', &spec);) {
        if (sx_text_is(spec, "*") || sx_text_is(before(spec, "!="), attribute->name)) {
            size_t skipped = before(spec, "=").size + 1;
            return skipped > spec.size
                       ? SX_OK
                       : check_word(self, element, attribute,
                                    (sx_text){spec.data + skipped, spec.size - skipped});
        }
    }
    sx_nearest nearest = {.wrong = sx_text_of(attribute->name)};
    rest = sx_text_of(type->attributes);
    for (sx_text spec; sx_text_next(&rest, ' ', &spec);) {
        offer(self, &nearest, before(spec, "!="));
    }
    sx_xml_refuse(self->origin, element, self->err, "<%s> takes no attribute '%s'", element->name,
                  attribute->name);
    return sx_nearest_hint(&nearest, SX_EFORMAT, self->err);
}

static sx_status check_attributes(const checker *self, const sx_xml_element *element,
                                  const rule *type)
{
    for (size_t i = 0; i < element->attribute_count; i++) {
        SX_TRY(check_attribute(self, element, &element->attributes[i], type));
    }
    sx_text rest = sx_text_of(type->attributes);
    for (sx_text spec; sx_text_next(&rest, ' ', &spec);) {
        sx_text name = before(spec, "!");
        bool lacking = name.size < spec.size;
        for (size_t i = 0; lacking && i < element->attribute_count; i++) {
            lacking = !sx_text_is(name, element->attributes[i].name);
        }
        if (lacking) {
            return sx_xml_refuse(self->origin, element, self->err,
                                 "<%s> needs the attribute '%.*s'", element->name,
                                 SX_TEXT_ARG(name));
        }
    }
    return SX_OK;
}

/* The rule for a child, or NULL if it is none of the group. */
static const rule *find_in(sx_text group, const sx_xml_element *child)
{
    sx_text rest = before(group, "?*+");
    for (sx_text choice; sx_text_next(&rest, '|', &choice);) {
        sx_text name = before(choice, ":");
        if (sx_text_is(name, child->name)) {
            size_t skipped = name.size < choice.size ? name.size + 1 : 0;
            return rule_for((sx_text){choice.data + skipped, choice.size - skipped});
        }
    }
    return NULL;
}

/* Offers every child that the type allows. True if this is one. */
static bool is_allowed(const checker *self, const rule *type, const sx_xml_element *child,
                       sx_nearest *nearest)
{
    sx_text groups = sx_text_of(type->children);
    for (sx_text group; sx_text_next(&groups, ' ', &group);) {
        if (find_in(group, child)) {
            return true;
        }
    }
    groups = sx_text_of(type->children);
    for (sx_text group; sx_text_next(&groups, ' ', &group);) {
        for (sx_text choice; sx_text_next(&group, '|', &choice);) {
            offer(self, nearest, before(choice, ":?*+"));
        }
    }
    return false;
}

static sx_status check_known(const checker *self, const sx_xml_element *parent, const rule *type,
                             const sx_xml_element *child, bool tolerant)
{
    sx_nearest nearest = {.wrong = sx_text_of(child->name)};
    if (is_allowed(self, type, child, &nearest)) {
        return SX_OK;
    }
    if (tolerant && !nearest.best) {
        sx_notes_add(self->notes, "xml_ignored", 1,
                     "%s:%" PRIu64 ": <%s> belongs to a plug-in, and is ignored", self->origin,
                     child->line, child->name);
        return SX_OK;
    }
    sx_xml_refuse(self->origin, child, self->err, "<%s> cannot hold <%s>", parent->name,
                  child->name);
    return sx_nearest_hint(&nearest, SX_EFORMAT, self->err);
}

static sx_status check_element(const checker *self, const sx_xml_element *element, const rule *type)
{
    SX_TRY(check_attributes(self, element, type));
    SX_XML_EACH(child, element, NULL) {
        SX_TRY(check_known(self, element, type, child, false));
    }
    const sx_xml_element *child = element->children;
    sx_text groups = sx_text_of(type->children);
    for (sx_text group; sx_text_next(&groups, ' ', &group) && group.size > 0;) {
        char times = group.data[group.size - 1];
        size_t count = 0;
        for (const rule *inner; child && (count == 0 || times == '*' || times == '+') &&
                                (inner = find_in(group, child));
             child = child->next, count++) {
            SX_TRY(check_element(self, child, inner));
        }
        if (count == 0 && times != '*' && times != '?') {
            sx_text first = before(group, ":|+");
            return sx_xml_refuse(self->origin, child ? child : element, self->err,
                                 "<%s> needs <%.*s>%s here", element->name, SX_TEXT_ARG(first),
                                 before(group, "|").size < group.size ? " or the like" : "");
        }
    }
    return child ? sx_xml_refuse(self->origin, child, self->err,
                                 "<%s> is out of order in <%s>, or one too many", child->name,
                                 element->name)
                 : SX_OK;
}

sx_status sx_xml_document_read(const char *origin, sx_text text, sx_arena *arena, sx_notes *notes,
                               const sx_xml_element **root, sx_error *err)
{
    if (sx_text_trim(text).size == 0) {
        return sx_fail(err, SX_EFORMAT, "%s: the file is empty", origin);
    }
    SX_TRY(sx_xml_parse(origin, text, arena, root, err));
    if (!sx_xml_is(*root, "tmfxml")) {
        return sx_xml_refuse(origin, *root, err, "an XML analysis starts with <tmfxml>, not <%s>",
                             (*root)->name);
    }
    const checker self = {origin, arena, notes, err};
    sx_text group = sx_text_of(rules->children);
    bool has_known = false;
    SX_XML_EACH(child, *root, NULL) {
        const rule *type = find_in(group, child);
        SX_TRY(type ? check_element(&self, child, type) : SX_OK);
        has_known |= type != NULL;
    }
    SX_XML_EACH(child, *root, NULL) {
        SX_TRY(check_known(&self, *root, rules, child, has_known));
    }
    return has_known ? SX_OK : sx_xml_refuse(origin, *root, err, "it has no analysis and no view");
}
