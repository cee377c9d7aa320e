// Tests the C API. It compiles as C99 and as C++. usage: test VECTOR_FILE...

#include <promptpress.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT(literal) (const uint8_t *)(literal), sizeof(literal) - 1
#define PAIR(span) (span).data, (span).len
#define CHECK(condition) check(condition, #condition, __LINE__)

static int passed, failed;

static void check(bool holds, const char *what, int line) {
    if (!holds) fprintf(stderr, "test.c:%d: failed: %s\n", line, what);
    *(holds ? &passed : &failed) += 1;
}

static bool same(promptpress_text a, const uint8_t *data, size_t len) {
    return a.len == len && (len == 0 || memcmp(a.data, data, len) == 0);
}

// Whether `out`, or `input` if that is unchanged, is `expected`. Frees `out`.
static bool gives(promptpress_buffer out, promptpress_text input, promptpress_text expected) {
    bool right = out.data ? same(expected, PAIR(out)) && !same(input, PAIR(out)) : same(expected, PAIR(input));
    promptpress_buffer_free(out);
    return right;
}

// Whether `out` holds `part`. Frees `out`.
static bool holds(promptpress_buffer out, const char *part) {
    bool found = false;
    for (size_t at = 0; at + strlen(part) <= out.len; at++) found |= memcmp(out.data + at, part, strlen(part)) == 0;
    promptpress_buffer_free(out);
    return found;
}

// Reads the next JSON string, in place. The vectors use \u for control characters only.
static promptpress_text next_string(char **at) {
    char *from = strchr(*at, '"') + 1, *to = from;
    promptpress_text text = {(const uint8_t *)from, 0};
    for (; *from != '"'; from++, text.len++) {
        static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
        unsigned code = 0;
        if (*from != '\\') {
            *to++ = *from;
        } else if (*++from != 'u') {
            *to++ = meanings[strchr(letters, *from) - letters];
        } else if (sscanf(from + 1, "%4x", &code) == 1 && code < 0x80) {
            *to++ = (char)code;
            from += 4;
        } else {
            abort();
        }
    }
    *at = from + 1;
    return text;
}

enum { NAME, OP, SETTINGS, INPUT, OUTPUT, TOOL, ARGUMENTS, DESCRIPTION, OUTPUT_DESCRIPTION, PATH, FIELDS };

static void run_vector(char *line) {
    static const char *keys[FIELDS] = {"name", "op", "settings", "input", "output",
                                       "tool", "arguments", "description", "output_description", "path"};
    promptpress_text v[FIELDS];
    memset(v, 0, sizeof v);
    while (strchr(line, '"')) {
        promptpress_text key = next_string(&line), value = next_string(&line);
        for (int i = 0; i < FIELDS; i++) {
            if (same(key, (const uint8_t *)keys[i], strlen(keys[i]))) v[i] = value;
        }
    }
    promptpress_rewriter *rewriter;
    promptpress_buffer out;
    bool right = promptpress_rewriter_new(PAIR(v[SETTINGS]), &rewriter, NULL) == PROMPTPRESS_OK;
    if (same(v[OP], TEXT("compact"))) {
        right &= !promptpress_rewriter_compact_with_reason(rewriter, PAIR(v[INPUT]), PAIR(v[TOOL]), PAIR(v[ARGUMENTS]),
                                                           &out, NULL);
    } else if (same(v[OP], TEXT("minify"))) {
        promptpress_buffer description;
        right &= !promptpress_rewriter_minify_tool(rewriter, PAIR(v[TOOL]), PAIR(v[DESCRIPTION]), PAIR(v[INPUT]),
                                                   &description, &out, NULL);
        right &= gives(description, v[DESCRIPTION], v[OUTPUT_DESCRIPTION]);
    } else {
        promptpress_exchange *exchange;
        right &= !promptpress_exchange_new(rewriter, NULL, TEXT("POST"), PAIR(v[PATH]), NULL, 0, NULL, 0, NULL, 0, 0,
                                           &exchange);
        right &= !promptpress_exchange_request(exchange, PAIR(v[INPUT]), &out);
        promptpress_exchange_free(exchange);
    }
    right &= gives(out, v[INPUT], v[OUTPUT]);
    if (!right) fprintf(stderr, "vector: %.*s\n", (int)v[NAME].len, (const char *)v[NAME].data);
    CHECK(right);
    promptpress_rewriter_free(rewriter);
}

static void bad_input_gives_a_code_and_a_message(void) {
    promptpress_rewriter *rewriter;
    promptpress_buffer out, error;
    CHECK(promptpress_compact(TEXT("[ 1 ]"), &out) == PROMPTPRESS_OK && holds(out, "[1]"));
    CHECK(promptpress_compact(NULL, 0, &out) == PROMPTPRESS_OK && !out.data);
    CHECK(promptpress_compact(NULL, 1, &out) == PROMPTPRESS_NULL_POINTER && !out.data);
    CHECK(promptpress_compact(TEXT("a"), NULL) == PROMPTPRESS_NULL_POINTER);
    CHECK(promptpress_compact(TEXT("\xff "), &out) == PROMPTPRESS_INVALID_UTF8 && !out.data);
    CHECK(same(promptpress_status_message(PROMPTPRESS_INVALID_UTF8), TEXT("a text is not UTF-8")));
    CHECK(same(promptpress_status_message(-7), TEXT("an unknown status")));

    CHECK(promptpress_rewriter_new(TEXT("{\"x\":1}"), &rewriter, &error) == PROMPTPRESS_INVALID_SETTINGS);
    CHECK(!rewriter && holds(error, "unknown field `x`"));
    CHECK(promptpress_rewriter_minify_tool(NULL, NULL, 0, NULL, 0, TEXT("{}"), &out, &out, &error) ==
          PROMPTPRESS_NULL_POINTER);
    CHECK(holds(error, "null"));
    CHECK(promptpress_rewriter_new(NULL, 0, &rewriter, &error) == PROMPTPRESS_OK && !error.data);
    CHECK(promptpress_rewriter_minify_tool(rewriter, NULL, 0, NULL, 0, TEXT("{,"), &out, &out, &error) ==
          PROMPTPRESS_INVALID_JSON);
    CHECK(holds(error, "line 1, column 2"));
    CHECK(promptpress_exchange_feed(NULL, TEXT("a"), &out) == PROMPTPRESS_NULL_POINTER);
    CHECK(!promptpress_exchange_admits(NULL, NULL) && !promptpress_exchange_state(NULL));
    promptpress_rewriter_free(rewriter);
    promptpress_rewriter_free(NULL);

    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", PROMPTPRESS_VERSION_MAJOR, PROMPTPRESS_VERSION_MINOR,
             PROMPTPRESS_VERSION_PATCH);
    CHECK(same(promptpress_version(), (const uint8_t *)version, strlen(version)));
}

static void a_signed_request_is_not_admitted(void) {
    promptpress_rewriter *rewriter;
    promptpress_exchange *exchange;
    promptpress_buffer report;
    promptpress_rewriter_new(NULL, 0, &rewriter, NULL);
    promptpress_exchange_new(rewriter, NULL, TEXT("POST"), TEXT("/api/chat"), TEXT("A: b\r\nContent-MD5: x\r\n"), NULL,
                             0, NULL, 0, 0, &exchange);
    promptpress_rewriter_free(rewriter);
    CHECK(!promptpress_exchange_admits(exchange, NULL) && !promptpress_exchange_skip(exchange, false));
    CHECK(!promptpress_exchange_report(exchange, &report) && holds(report, "\"skipped\":\"signed\""));
    promptpress_exchange_free(exchange);
}

#define TWENTY_WORDS "The night train to the coast leaves at ten and we must be at the gate well before it goes. "

static void a_count_under_the_prompts_own_words_is_a_cut(void) {
    static const char body[] = "{\"prompt\":\"" TWENTY_WORDS TWENTY_WORDS TWENTY_WORDS TWENTY_WORDS "\"}";
    const char *endings[] = {"900}\n", "10}\n"}, *verdicts[] = {"\"verdict\":\"clear\"", "\"verdict\":\"cut\""};
    promptpress_detector *detector;
    promptpress_detector_new(NULL, 0, &detector, NULL);
    for (int turn = 0; turn < 2; turn++) {
        promptpress_exchange *exchange;
        promptpress_buffer out;
        size_t limit;
        promptpress_exchange_new(NULL, detector, TEXT("POST"), TEXT("/api/generate"), NULL, 0, NULL, 0, NULL, 0, 0,
                                 &exchange);
        CHECK(promptpress_exchange_admits(exchange, &limit) && limit == 128 << 20);
        CHECK(!promptpress_exchange_request(exchange, TEXT(body), &out) && !out.data);
        promptpress_exchange_respond(exchange, 200, TEXT("Content-Type: application/x-ndjson"));
        promptpress_exchange_feed(exchange, TEXT("{\"done\":true,\"prompt_eval_count\":"), &out);
        CHECK(promptpress_exchange_state(exchange) == (PROMPTPRESS_WATCHED | PROMPTPRESS_STREAM));
        promptpress_exchange_feed(exchange, (const uint8_t *)endings[turn], strlen(endings[turn]), &out);
        CHECK(promptpress_exchange_state(exchange) & PROMPTPRESS_JUDGED);
        CHECK(promptpress_exchange_end(exchange, 99, &out) == PROMPTPRESS_INVALID_ARGUMENT);
        CHECK(!promptpress_exchange_verdict(exchange, &out) && holds(out, verdicts[turn]));
        promptpress_exchange_free(exchange);
    }
    promptpress_detector_free(detector);
}

/* One answer serves for every call: the lists of models, the model's details, a test run and embeddings. */
#define OLLAMAS_ANSWER                                                                                                 \
    "{\"models\":[{\"name\":\"m:latest\",\"digest\":\"0123456789ab\",\"context_length\":512}],"                        \
    "\"model_info\":{\"general.architecture\":\"a\",\"a.context_length\":8192},"                                       \
    "\"prompt_eval_count\":200,\"embeddings\":[[0.5]]}"

static void embeddings_come_from_the_librarys_own_call(void) {
    promptpress_detector *detector;
    promptpress_exchange *exchange;
    promptpress_buffer url, out;
    uint32_t step;
    promptpress_detector_new(TEXT("{\"grow_window\":4096}"), &detector, NULL);
    promptpress_exchange_new(NULL, detector, TEXT("POST"), TEXT("http://o.test/v1/embeddings"), NULL, 0, NULL, 0, NULL,
                             0, 0, &exchange);
    promptpress_exchange_request(exchange, TEXT("{\"model\":\"m\",\"input\":\"Hi\"}"), &out);
    promptpress_buffer_free(out);
    promptpress_exchange_step(exchange, &step, &url, &out);
    for (int calls = 0; step == PROMPTPRESS_STEP_ASK && calls < 9; calls++) {
        promptpress_buffer_free(url);
        promptpress_buffer_free(out);
        promptpress_exchange_answer(exchange, 200, NULL, 0, TEXT(OLLAMAS_ANSWER));
        promptpress_exchange_step(exchange, &step, &url, &out);
    }
    CHECK(step == PROMPTPRESS_STEP_RESPOND && holds(out, "\"embedding\":[0.5]"));
    promptpress_exchange_free(exchange);
    promptpress_detector_free(detector);
}

static void a_request_gets_a_window_with_room_for_its_reply(void) {
    static const char body[] = "{\"model\":\"m\",\"prompt\":\"Hi\",\"options\":{\"num_ctx\":512}}";
    promptpress_detector *detector;
    promptpress_exchange *exchange;
    promptpress_buffer url, out;
    uint32_t step;
    promptpress_detector_new(TEXT("{\"grow_window\":4096}"), &detector, NULL);
    promptpress_exchange_new(NULL, detector, TEXT("POST"), TEXT("http://o.test/api/generate"), NULL, 0, NULL, 0, NULL, 0,
                             0, &exchange);
    promptpress_exchange_request(exchange, TEXT(body), &out);
    promptpress_buffer_free(out);
    CHECK(promptpress_exchange_state(exchange) & PROMPTPRESS_GROWS);

    promptpress_exchange_step(exchange, &step, &url, &out);
    CHECK(step == PROMPTPRESS_STEP_ASK && same(promptpress_exchange_method(exchange), TEXT("GET")));
    for (int calls = 0; step == PROMPTPRESS_STEP_ASK && calls < 9; calls++) {
        promptpress_buffer_free(out);
        CHECK(holds(url, calls == 0 ? "http://o.test/api/tags" : "http://o.test/api/"));
        promptpress_exchange_answer(exchange, 200, NULL, 0, TEXT(OLLAMAS_ANSWER));
        promptpress_exchange_step(exchange, &step, &url, &out);
    }
    CHECK(step == PROMPTPRESS_STEP_SEND && holds(out, "\"num_ctx\":4096"));
    promptpress_exchange_answer(exchange, 200, NULL, 0, NULL, 0);
    promptpress_exchange_step(exchange, &step, &url, &out);
    CHECK(step == PROMPTPRESS_STEP_DELIVER);

    promptpress_exchange_respond(exchange, 200, NULL, 0);
    promptpress_exchange_feed(exchange, TEXT("{\"done\":true,\"prompt_eval_count\":600}"), &out);
    CHECK(!promptpress_exchange_verdict(exchange, &out) && holds(out, "\"window\":4096"));
    promptpress_exchange_free(exchange);
    promptpress_detector_free(detector);
}

/* Under `always` no step is needed. Under `auto` the server is asked, and its template shows nothing. */
static void a_later_system_message_is_folded(void) {
    static const char body[] = "{\"model\":\"m\",\"messages\":[{\"role\":\"user\",\"content\":\"Hi\"},"
                               "{\"role\":\"system\",\"content\":\"Be brief\"}]}";
    static const char answer[] = "{\"chat_template\":\"t\",\"build_info\":\"b\",\"prompt\":\"\"}";
    static const char *const settings[] = {"{\"fold_messages\":\"always\"}", "{\"fold_messages\":\"auto\"}"};
    for (int asks = 0; asks < 2; asks++) {
        promptpress_detector *detector;
        promptpress_exchange *exchange;
        promptpress_buffer url, out;
        uint32_t step = PROMPTPRESS_STEP_ASK;
        promptpress_detector_new((const uint8_t *)settings[asks], strlen(settings[asks]), &detector, NULL);
        promptpress_exchange_new(NULL, detector, TEXT("POST"), TEXT("http://l.test/v1/chat/completions"), NULL, 0, NULL,
                                 0, NULL, 0, 0, &exchange);
        promptpress_exchange_request(exchange, TEXT(body), &out);
        CHECK(!!(promptpress_exchange_state(exchange) & PROMPTPRESS_GROWS) == asks);
        for (int calls = 0; asks && step == PROMPTPRESS_STEP_ASK && calls < 9; calls++) {
            promptpress_buffer_free(out);
            promptpress_exchange_step(exchange, &step, &url, &out);
            promptpress_buffer_free(url);
            promptpress_exchange_answer(exchange, 200, NULL, 0, TEXT(answer));
        }
        CHECK(holds(out, "\"Hi\\n\\n<system-reminder>\\nBe brief\\n</system-reminder>\"}]}"));
        promptpress_exchange_free(exchange);
        promptpress_detector_free(detector);
    }
}

static void fail_on_cut_gives_the_apis_own_error(void) {
    static const char body[] = "{\"prompt\":\"" TWENTY_WORDS TWENTY_WORDS TWENTY_WORDS TWENTY_WORDS "\"}";
    static const char answer[] = "{\"done\":true,\"prompt_eval_count\":10}\n";
    promptpress_detector *detector;
    promptpress_detector_new(TEXT("{\"fail_on_cut\":true}"), &detector, NULL);
    for (int is_stream = 0; is_stream < 2; is_stream++) {
        promptpress_exchange *exchange;
        promptpress_buffer url, out;
        uint32_t step;
        promptpress_exchange_new(NULL, detector, TEXT("POST"), TEXT("/api/generate"), NULL, 0, NULL, 0, NULL, 0, 0,
                                 &exchange);
        CHECK(!promptpress_exchange_request(exchange, TEXT(body), &out) && !out.data);
        if (is_stream) {
            /* A stream needs no steps. */
            promptpress_exchange_respond(exchange, 200, TEXT("Content-Type: application/x-ndjson"));
            promptpress_exchange_feed(exchange, TEXT(answer), &out);
        } else {
            promptpress_exchange_step(exchange, &step, &url, &out);
            CHECK(step == PROMPTPRESS_STEP_SEND && holds(out, "The night train"));
            CHECK(promptpress_exchange_hold(exchange, 200, NULL, 0) == PROMPTPRESS_HOLD_WHOLE);
            promptpress_exchange_answer(exchange, 200, NULL, 0, TEXT(answer));
            promptpress_exchange_step(exchange, &step, &url, &out);
            CHECK(step == PROMPTPRESS_STEP_REFUSE && promptpress_exchange_refusal_head(exchange, NULL) == 400);
        }
        CHECK(holds(out, "{\"error\":\"input length"));
        CHECK(!promptpress_exchange_verdict(exchange, &out) && holds(out, "\"verdict\":\"cut\""));
        promptpress_exchange_free(exchange);
    }
    promptpress_detector_free(detector);
}

static void a_result_that_is_left_alone_has_its_reason(void) {
    promptpress_rewriter *rewriter;
    promptpress_buffer out;
    promptpress_text reason;
    promptpress_rewriter_new(NULL, 0, &rewriter, NULL);
    promptpress_rewriter_compact_with_reason(rewriter, TEXT("[ 1 ]"), TEXT("read_file"), NULL, 0, &out, &reason);
    CHECK(!out.data && reason.len == 9 && !memcmp(reason.data, "file_call", 9));
    promptpress_rewriter_compact_with_reason(rewriter, TEXT("[ 1 ]"), TEXT("get"), NULL, 0, &out, &reason);
    CHECK(holds(out, "[1]") && reason.len == 0);
    promptpress_rewriter_free(rewriter);
}

int main(int argc, char **argv) {
    static char line[1 << 16];
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "r");
        CHECK(file != NULL);
        while (file && fgets(line, sizeof line, file)) run_vector(line);
        if (file) fclose(file);
    }
    CHECK(passed > 70);
    bad_input_gives_a_code_and_a_message();
    a_result_that_is_left_alone_has_its_reason();
    a_signed_request_is_not_admitted();
    a_count_under_the_prompts_own_words_is_a_cut();
    a_request_gets_a_window_with_room_for_its_reply();
    embeddings_come_from_the_librarys_own_call();
    a_later_system_message_is_folded();
    fail_on_cut_gives_the_apis_own_error();
    printf("%d passed, %d failed\n", passed, failed);
    return failed != 0;
}
