import Foundation
import PromptPress
import XCTest

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

private let noisy = #"{"stream":true,"tools":[{"function":{"name":"t","parameters":{"$comment":"c"}}}]}"#
private let clean = #"{"stream":true,"tools":[{"function":{"name":"t","parameters":{}}}]}"#

private func post(_ body: String, _ headers: [String: String] = [:]) -> URLRequest {
    var request = URLRequest(url: URL(string: "http://localhost/v1/chat/completions")!)
    (request.httpMethod, request.httpBody, request.allHTTPHeaderFields) = ("POST", Data(body.utf8), headers)
    return request
}

final class PromptPressTests: XCTestCase {
    func testVectors() throws {
        let folder = URL(fileURLWithPath: #filePath).appendingPathComponent("../../../../../tests/vectors").standardized
        let files = try FileManager.default.contentsOfDirectory(at: folder, includingPropertiesForKeys: nil)
        let lines = try files.filter { $0.pathExtension == "jsonl" }.flatMap { try Data(contentsOf: $0).split(separator: 10) }
        XCTAssertGreaterThan(lines.count, 70)
        for line in lines {
            let vector = try JSONDecoder().decode([String: String].self, from: line)
            let field = { vector[$0] ?? "" }
            // Strings compare by canonical equivalence, so the bytes are compared.
            let (input, output, name) = (Data(field("input").utf8), Data(field("output").utf8), field("name"))
            let rewriter = try Rewriter(settings: field("settings"))
            switch field("op") {
            case "compact":
                let (tool, arguments) = (vector["tool"], vector["arguments"])
                XCTAssertEqual(rewriter.compact(input, tool: tool, arguments: arguments), output, name)
                XCTAssertEqual(Data(rewriter.compact(field("input"), tool: tool, arguments: arguments).utf8), output, name)
            case "minify":
                let tool = try rewriter.minify(tool: field("tool"), description: field("description"), schema: input)
                XCTAssertEqual(tool.schema, output, name)
                XCTAssertEqual(Array(tool.description.utf8), Array(field("output_description").utf8), name)
            default:
                XCTAssertEqual(try rewriter.rewrite(input, url: field("path")).body, output, name)
            }
        }
    }

    func testBuiltInProfiles() {
        XCTAssertEqual(Rewriter.lean.compact("\u{1b}[1mdone\u{1b}[0m"), "done")
        let records = "[" + (1...9).map { #"{"number":\#($0),"state":"open"}"# }.joined(separator: ",") + "]"
        XCTAssertEqual(Rewriter.lean.compact(records), records)
        XCTAssertLessThan(Rewriter.dense2.compact(records).count, records.count)
    }

    func testWithAToolsNameAloneFileTextIsSafe() {
        let file = "{\n  \"id\": 7\n}"
        for tool in ["file_read", "sandbox_exec", "fetch", "call_tool"] {
            let compaction = Rewriter.lean.compaction(of: file, tool: tool)
            XCTAssertEqual(compaction.text, file)
            XCTAssertEqual(compaction.passedOver, .fileCall)
        }
        XCTAssertEqual(Rewriter.lean.compact(file, tool: "get_order"), #"{"id":7}"#)
    }

    func testBadInput() {
        XCTAssertEqual(Rewriter.safe.compact(Data([0xff, 32, 10])), Data([0xff, 32, 10]))
        XCTAssertThrowsError(try Rewriter(settings: #"{"x": 1}"#)) {
            XCTAssertEqual(($0 as? PromptPressError)?.kind, .invalidSettings)
            XCTAssert("\($0)".contains("unknown field `x`"))
        }
        XCTAssertThrowsError(try Rewriter.safe.minify(schema: "{,")) {
            XCTAssertEqual(($0 as? PromptPressError)?.kind, .invalidJSON)
        }
        let refusing = #"{"limits": {"max_body_bytes": 9}, "refuse_oversize": true}"#
        XCTAssertThrowsError(try Rewriter(settings: refusing).rewrite(Data(noisy.utf8), url: "/api/chat")) {
            XCTAssertEqual(($0 as? PromptPressError)?.kind, .refused)
        }
    }

    func testARequestIsRewrittenWithItsLengthUnlessItIsSigned() throws {
        var request = post(noisy, ["Content-Length": "\(noisy.count)"])
        let report = try Rewriter.safe.rewrite(&request, options: RequestOptions(tag: "job"))
        XCTAssertEqual(request.httpBody, Data(clean.utf8))
        XCTAssertEqual(request.value(forHTTPHeaderField: "Content-Length"), "\(clean.count)")
        XCTAssertEqual([report.tag, report.format], ["job", "openai_chat"])
        XCTAssertEqual(report.schemas.bytesAfter, 2)

        request = post(noisy, ["Authorization": "AWS4-HMAC-SHA256 x"])
        XCTAssertEqual(try Rewriter.safe.rewrite(&request).skipped, "signed")
        XCTAssertEqual(request.httpBody, Data(noisy.utf8))
    }

    func testAResponseIsWatchedChunkByChunk() throws {
        let detector = try Detector(settings: #"{"ask_for_usage": true}"#)
        for (size, outcome) in [(900, Verdict.Outcome.clear), (100, .cut)] {
            var request = post(noisy)
            let watch = try detector.watch(&request, rewriter: .safe)
            let headers = ["Content-Type": "text/event-stream", "Content-Encoding": "gzip"]
            watch.receive(HTTPURLResponse(url: request.url!, statusCode: 200, httpVersion: nil, headerFields: headers)!)
            let stream = #"data: {"choices":[],"usage":{"prompt_tokens":\#(size)}}\#n\#ndata: [DONE]\#n\#n"#
            XCTAssertNil(watch.verdict)
            XCTAssertEqual(Data(stream.utf8.flatMap { watch.feed(Data([$0])) }), Data("data: [DONE]\n\n".utf8))
            XCTAssertEqual(watch.verdict?.outcome, outcome)
            XCTAssertEqual(watch.finish().verdict?.processed, size)
            XCTAssertEqual(watch.report?.changed, true)
        }
    }

    func testTheWindowGrowsUpToItsLimit() async throws {
        // A window of 512 by default, and a token for each word.
        func ollama(_ request: URLRequest) throws -> (Data, URLResponse) {
            let body = try JSONSerialization.jsonObject(with: request.httpBody ?? Data("{}".utf8)) as? [String: Any]
            let tokens = (body?["prompt"] as? String ?? "").split(separator: " ").count
            let window = (body?["options"] as? [String: Int])?["num_ctx"] ?? 512
            let (status, text) =
                switch request.url?.path {
                case "/api/show": (200, #"{"model_info":{"general.architecture":"a","a.context_length":8192}}"#)
                case "/api/embed": (200, #"{"embeddings":[[0.5,1]],"prompt_eval_count":1}"#)
                case "/api/tags", "/api/ps": (200, #"{"models":[{"name":"m:latest","digest":"0123456789ab","context_length":512}]}"#)
                case _ where tokens > window: (400, #"{"error":"the input length exceeds the context length"}"#)
                default: (200, #"{"done":true,"prompt_eval_count":\#(tokens)}"#)
                }
            return (Data(text.utf8), HTTPURLResponse(url: request.url!, statusCode: status, httpVersion: nil, headerFields: nil)!)
        }
        let detector = try Detector(settings: #"{"grow_window": 2048}"#)
        func begin(words: Int) throws -> (Watch, URLRequest) {
            var request = post(#"{"model":"m","prompt":"\#(String(repeating: "word ", count: words))"}"#)
            request.url = URL(string: "http://ollama.test/api/generate")
            return (try detector.watch(&request), request)
        }

        var (watch, request) = try begin(words: 700)
        let (data, response) = try await watch.send(request, with: ollama)
        watch.receive(response)
        watch.feed(data)
        XCTAssertEqual([watch.finish().verdict?.processed, watch.verdict?.window], [700, 2048])

        request = post(#"{"model":"m","input":"word"}"#)
        request.url = URL(string: "http://ollama.test/v1/embeddings")
        watch = try detector.watch(&request)
        let (embedded, _) = try await watch.send(request, with: ollama)
        XCTAssert(String(decoding: embedded, as: UTF8.self).contains(#"{"object":"embedding","embedding":[0.5,1],"index":0}"#))
        XCTAssertEqual(watch.finish(status: 200, body: embedded).verdict?.outcome, .clear)

        (watch, request) = try begin(words: 2100)
        do {
            _ = try await watch.send(request) { request in
                let (data, response) = try ollama(request)
                return (AsyncStream { stream in data.forEach { stream.yield($0) }; stream.finish() }, response)
            }
            XCTFail("no window holds it")
        } catch let error as PromptPressError {
            XCTAssertEqual(error.kind, .tooLong)
            XCTAssertEqual(watch.verdict?.outcome, .overflow)
        }
    }

    func testMessagesAreRepairedForLlamaServerAndTheReportSaysSo() async throws {
        var sent = ""
        // Its template shows nothing.
        func llamaServer(_ request: URLRequest) -> (Data, URLResponse) {
            sent = String(decoding: request.httpBody ?? Data(), as: UTF8.self)
            let text = #"{"chat_template":"t","build_info":"b","prompt":"","usage":{"prompt_tokens":20}}"#
            return (Data(text.utf8), HTTPURLResponse(url: request.url!, statusCode: 200, httpVersion: nil, headerFields: nil)!)
        }
        var settings = PromptPressSettings(server: .llamaServer)
        settings.foldMessages = .auto
        var request = post(#"{"model":"m","messages":[{"role":"user","content":"Hi"},{"role":"system","content":"Be brief"}]}"#)
        let watch = try Detector(settings).watch(&request, rewriter: .lean)
        let (data, _) = try await watch.send(request, with: llamaServer)
        XCTAssertEqual(sent, #"{"model":"m","messages":[{"role":"user","content":"Hi\n\n<system-reminder>\nBe brief\n</system-reminder>"}]}"#)
        XCTAssertEqual(watch.report?.repaired.folded, 1)
        XCTAssertEqual(watch.finish(status: 200, body: data).verdict?.outcome, .clear)
    }

    /// The Ollama is the one that .ci/run starts: the model `smol`, with a window of 512 tokens.
    func testTheWindowGrowsOnV1OfARealOllama() async throws {
        guard let server = ProcessInfo.processInfo.environment["PROMPTPRESS_OLLAMA_URL"] else {
            throw XCTSkip("PROMPTPRESS_OLLAMA_URL is not set")
        }
        let detector = try Detector(settings: #"{"grow_window": 2048}"#)
        func ask(words: Int) async throws -> (verdict: Verdict?, body: Data) {
            let text = String(repeating: "word ", count: words)
            var request = post(#"{"model":"smol","max_tokens":1,"messages":[{"role":"user","content":"\#(text)"}]}"#)
            request.url = URL(string: server + "/v1/chat/completions")
            request.setValue("application/json", forHTTPHeaderField: "Content-Type")
            let watch = try detector.watch(&request)
            let (data, response) = try await watch.send(request) { try await URLSession.shared.data(for: $0) }
            return watch.finish(status: (response as! HTTPURLResponse).statusCode, body: data)
        }
        let (verdict, body) = try await ask(words: 1500)
        XCTAssertEqual(verdict?.outcome, .clear)
        XCTAssertGreaterThan(verdict?.processed ?? 0, 1500)
        XCTAssert(String(decoding: body, as: UTF8.self).contains(#""model":"smol""#))
        do {
            _ = try await ask(words: 2100)
            XCTFail("no window holds it")
        } catch let error as PromptPressError {
            XCTAssertEqual(error.kind, .tooLong)
        }
    }

    func testARequestThatIsRefusedWithOurMarkersGoesWithoutThem() async throws {
        let turns = #"[{"role":"user","content":"Hi"},{"role":"assistant","content":"Hi"},{"role":"user","content":"Go on"}]"#
        var request = post(#"{"model":"anthropic/claude-x","messages":\#(turns)}"#)
        let watch = try Detector(settings: #"{"mark_cache": true}"#).watch(&request, rewriter: .lean)
        XCTAssertEqual(watch.report?.markersAdded, 1)
        let (_, response) = try await watch.send(request) { request -> (Data, URLResponse) in
            let status = String(decoding: request.httpBody!, as: UTF8.self).contains("cache_control") ? 400 : 200
            let body = status == 400 ? #"{"error":{"message":"cache_control is not permitted"}}"# : "{}"
            return (Data(body.utf8), HTTPURLResponse(url: request.url!, statusCode: status, httpVersion: nil, headerFields: nil)!)
        }
        XCTAssertEqual((response as? HTTPURLResponse)?.statusCode, 200)
        XCTAssertEqual(watch.report?.resent, "markers_refused")
    }

    func testACacheMissIsExplained() throws {
        let detector = try Detector(settings: #"{"watch_cache": true}"#)
        let misses = try [("a", 4000), ("b", 0)].map { tool, cached in
            var request = post(#"{"tools":[{"name":"\#(tool)"}],"messages":[{"role":"user","content":"Hi"}]}"#)
            let watch = try detector.watch(&request)
            watch.receive(status: 200)
            watch.feed(Data(#"{"usage":{"prompt_tokens":5000,"cached_tokens":\#(cached)}}"#.utf8))
            return watch.finish().verdict?.cache
        }
        XCTAssertEqual(misses.map { $0?.changedAt }, [nil, "tools[0]"])
        XCTAssertEqual(misses.map { $0?.lost }, [nil, 5000])
    }

    func testTasksShareARewriter() async {
        await withTaskGroup(of: Bool.self) { group in
            for number in 0..<100 {
                group.addTask { Rewriter.safe.compact("[ \(number) ]") == "[\(number)]" }
            }
            for await right in group { XCTAssert(right) }
        }
    }
}
