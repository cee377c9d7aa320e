// Real sessions with `withPromptPress`, against a server on loopback.

import Foundation
import PromptPress
import XCTest

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

let chat = "/v1/chat/completions"
let noisyBody = #"{"stream":true,"tools":[{"function":{"name":"t","parameters":{"$comment":"c"}}}]}"#
let cleanBody = #"{"stream":true,"tools":[{"function":{"name":"t","parameters":{}}}]}"#
private let sse = "Content-Type: text/event-stream"
private let text = "data: {\"choices\":[{\"delta\":{\"content\":\"Hi\"}}]}\n\n"
private let usage = "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":900}}\n\n"
private let done = "data: [DONE]\n\n"

func post(_ url: URL, _ body: String = noisyBody) -> URLRequest {
    var request = URLRequest(url: url)
    (request.httpMethod, request.httpBody) = ("POST", Data(body.utf8))
    request.setValue("application/json", forHTTPHeaderField: "Content-Type")
    return request
}

/// A host that reads streams by a delegate.
private final class Host: NSObject, URLSessionDataDelegate, @unchecked Sendable {
    let chunks = Log<String>()
    let ends = Log<(any Error)?>()
    var followsRedirects = true

    func urlSession(_ session: URLSession, dataTask: URLSessionDataTask, didReceive data: Data) {
        chunks.add(String(decoding: data, as: UTF8.self))
    }

    func urlSession(_ session: URLSession, task: URLSessionTask, didCompleteWithError error: (any Error)?) {
        ends.add(error)
    }

    func urlSession(
        _ session: URLSession, task: URLSessionTask, willPerformHTTPRedirection response: HTTPURLResponse,
        newRequest: URLRequest, completionHandler: @escaping @Sendable (URLRequest?) -> Void
    ) {
        completionHandler(followsRedirects ? newRequest : nil)
    }

    func urlSession(
        _ session: URLSession, task: URLSessionTask, didReceive challenge: URLAuthenticationChallenge,
        completionHandler: @escaping @Sendable (URLSession.AuthChallengeDisposition, URLCredential?) -> Void
    ) {
        completionHandler(.useCredential, URLCredential(user: "a", password: "b", persistence: .none))
    }
}

private struct Outcome: Equatable {
    var status: Int?
    var url: URL?
    var body = ""
    var error: URLError.Code?
}

private struct App {
    let host = Host()
    let reports = Log<Report>()
    let verdicts = Log<Verdict>()
    let session: URLSession

    /// Without settings, it goes without promptpress.
    init(_ settings: String? = "{}", _ configuration: URLSessionConfiguration = .ephemeral) throws {
        let pressed = try settings.map { [reports, verdicts] json in
            try configuration.withPromptPress(
                JSONDecoder().decode(PromptPressSettings.self, from: Data(json.utf8)),
                onReport: { reports.add($1) }, onVerdict: { verdicts.add($1) })
        }
        session = URLSession(configuration: pressed ?? configuration, delegate: host, delegateQueue: nil)
    }

    func start(_ request: URLRequest, _ outcomes: Log<Outcome>) {
        session.dataTask(with: request) { data, response, error in
            let (status, body) = ((response as? HTTPURLResponse)?.statusCode, String(decoding: data ?? Data(), as: UTF8.self))
            outcomes.add(Outcome(status: status, url: response?.url, body: body, error: (error as? URLError)?.code))
        }.resume()
    }

    func fetch(_ request: URLRequest) -> Outcome? {
        let outcomes = Log<Outcome>()
        start(request, outcomes)
        return outcomes.wait().first
    }

    @discardableResult
    func stream(_ request: URLRequest) -> URLSessionTask {
        let task = session.dataTask(with: request)
        task.resume()
        return task
    }
}

final class SessionTests: XCTestCase {
    func testARequestIsRewrittenAndKeepsItsConfiguration() throws {
        let server = StandIn { $1.head(); $1.write(#"{"usage":{"prompt_tokens":900}}"#) }
        let apps = try ["one", "two"].map { key -> App in
            let configuration = URLSessionConfiguration.ephemeral
            configuration.httpAdditionalHeaders = ["Authorization": key]
            return try App(key == "one" ? "{}" : #"{"dry_run": true}"#, configuration)
        }
        for app in apps {
            XCTAssertEqual(app.fetch(post(server.at(chat)))?.body, #"{"usage":{"prompt_tokens":900}}"#)
            XCTAssertEqual(app.verdicts.all.map(\.outcome), [.clear])
            XCTAssertEqual(app.reports.all.map(\.schemas.changed), [1])
        }
        XCTAssertEqual(server.received.all.map(\.body), [cleanBody, noisyBody])
        XCTAssertEqual(server.received.all.map { $0.headers["authorization"] }, ["one", "two"])
    }

    func testOtherRequestsNeverMeetIt() throws {
        let (server, app) = (StandIn { $1.head(); $1.write($0.body) }, try App())
        XCTAssertEqual(app.fetch(post(server.at("/v1/files")))?.body, noisyBody)
        XCTAssertEqual(app.fetch(URLRequest(url: server.at(chat)))?.status, 200)
        XCTAssertEqual(app.reports.all, [])
    }

    func testABodyThatIsAStreamIsRewrittenToo() throws {
        let server = StandIn { $1.head(); $1.write($0.body) }
        var request = post(server.at(chat))
        request.httpBodyStream = InputStream(data: Data(noisyBody.utf8))
        XCTAssertEqual(try App().fetch(request)?.body, cleanBody)
    }

    func testAStreamGoesOnAsItComes() throws {
        let app = try App(#"{"ask_for_usage": true}"#)
        let server = StandIn { [chunks = app.host.chunks] _, connection in
            connection.head(200, sse, "Content-Length: \((text + usage + done).utf8.count)")
            connection.write(text)
            if !chunks.wait().isEmpty { connection.write(usage + done) }
        }
        let task = app.stream(post(server.at(chat)))
        XCTAssertEqual(app.host.ends.wait().map { $0 == nil }, [true])
        XCTAssertEqual(app.host.chunks.all.first, text)
        XCTAssertEqual(app.host.chunks.all.joined(), text + done)
        XCTAssertEqual(task.response?.expectedContentLength, -1)
        XCTAssertEqual(app.verdicts.all.map(\.processed), [900])
    }

    func testACompletionHandlerGetsEveryChunkOfManyRequestsAtOnce() throws {
        let server = StandIn { _, connection in
            connection.head(200, sse)
            for event in [text, text, usage, done] {
                connection.write(event)
                usleep(2000)
            }
        }
        let (app, outcomes, count) = (try App(), Log<Outcome>(), 300)
        for _ in 0..<count { app.start(post(server.at(chat)), outcomes) }
        XCTAssertEqual(outcomes.wait(for: count).map(\.body), Array(repeating: text + text + usage + done, count: count))
        XCTAssertEqual(app.verdicts.all.count, count)
    }

    func testCancellingClosesTheConnectionBeforeTheHeadAndAfterIt() throws {
        for answers in [false, true] {
            let (app, closed) = (try App(), Log<Void>())
            let server = StandIn { _, connection in
                if answers { connection.head(200, sse); connection.write(text) }
                connection.waitForClose()
                closed.add(())
            }
            let task = app.stream(post(server.at(chat)))
            server.received.wait()
            app.host.chunks.wait(for: answers ? 1 : 0)
            task.cancel()
            XCTAssertEqual(closed.wait().count, 1)
            XCTAssertEqual(app.verdicts.wait().map(\.reason), ["abandoned"])
            XCTAssertEqual(app.host.ends.wait().map { ($0 as? URLError)?.code }, [.cancelled])
        }
    }

    func testATaskMayBeCancelledAtAnyMoment() throws {
        let server = StandIn { _, connection in
            connection.head(200, sse)
            for event in [text, text, usage, done] { connection.write(event); usleep(100) }
        }
        let (app, count) = (try App(), 300)
        for _ in 0..<count {
            let task = app.stream(post(server.at(chat)))
            usleep(UInt32.random(in: 0..<5000))
            task.cancel()
        }
        let ends = app.host.ends.wait(for: count)
        XCTAssertEqual(ends.filter { $0 == nil || ($0 as? URLError)?.code == .cancelled }.count, count)
    }

    func testATaskThatIsSuspendedIsSentOnce() throws {
        let (app, resumed) = (try App(), Log<Void>())
        let server = StandIn { resumed.wait(); $1.head(200, sse); $1.write(usage + done) }
        let task = app.stream(post(server.at(chat)))
        server.received.wait()
        task.suspend()
        task.resume()
        resumed.add(())
        XCTAssertEqual(app.host.ends.wait().map { $0 == nil }, [true])
        XCTAssertEqual(app.host.chunks.all.joined(), usage + done)
        XCTAssertEqual(server.received.all.count, 1)
    }

    func testTheHostGetsWhatItGetsWithoutUs() throws {
        let gzipped = Data(base64Encoded: "H4sIAAAAAAACA6uuBQBDv6ajAgAAAA==")!
        let server = StandIn { request, connection in
            switch request.line.components(separatedBy: "/")[1] {
            case "moved": connection.head(307, "Location: /v1/messages", "Content-Length: 0")
            case "failing": connection.head(429); connection.write("slow down")
            case "empty": connection.head(204)
            case "gzip": connection.head(200, "Content-Encoding: gzip"); connection.write(gzipped)
            case "bearer": connection.head(401, #"WWW-Authenticate: Bearer realm="r""#); connection.write("no key")
            case "basic" where request.headers["authorization"] == nil: connection.head(401, #"WWW-Authenticate: Basic realm="r""#)
            case "silent": connection.waitForClose()
            case "dropped": break
            default: connection.head(); connection.write("ok")
            }
        }
        for kind in ["moved", "failing", "empty", "gzip", "bearer", "basic", "silent", "dropped"] {
            var request = post(server.at("/\(kind)\(chat)"))
            if kind == "silent" { request.timeoutInterval = 1 }
            let alone = try XCTUnwrap(App(nil).fetch(request), kind)
            XCTAssertEqual(try App().fetch(request), alone, kind)
        }
    }

    /// Linux's Foundation drops the body at a 307, with us and without.
    func testTheHostsDelegateDecidesOnARedirect() throws {
        for follows in [true, false] {
            let arrivals = try [nil, "{}"].map { settings -> [String] in
                let server = StandIn { $0.line.hasSuffix(chat) ? $1.head(307, "Location: /v1/messages", "Content-Length: 0") : $1.head() }
                let app = try App(settings)
                app.host.followsRedirects = follows
                let task = app.stream(post(server.at(chat), cleanBody))
                app.host.ends.wait()
                XCTAssertEqual((task.response as? HTTPURLResponse)?.statusCode, follows ? 200 : 307)
                return server.received.all.map { $0.line + $0.body }
            }
            XCTAssertEqual(arrivals[1], arrivals[0])
        }
    }

    func testARequestWhoseMarkersAreRefusedGoesAgain() throws {
        let server = StandIn { $1.head($0.body.contains("cache_control") ? 400 : 200); $1.write("cache_control is not permitted") }
        let turns = #"[{"role":"user","content":"Hi"},{"role":"assistant","content":"Hi"},{"role":"user","content":"Go on"}]"#
        let app = try App(#"{"mark_cache": true}"#)
        XCTAssertEqual(app.fetch(post(server.at("/v1/messages"), #"{"model":"claude-x","messages":\#(turns)}"#))?.status, 200)
        XCTAssertEqual(app.reports.all.map(\.resent), ["markers_refused"])
    }

    func testOurRefusalsAreResponsesInTheShapeOfTheAPI() throws {
        let server = StandIn { $1.head(); $1.write(#"{"usage":{"prompt_tokens":10}}"#) }
        let request = post(server.at(chat), #"{"messages":[{"role":"user","content":"\#(String(repeating: "word ", count: 500))"}]}"#)
        for (settings, status, code) in [
            (#"{"fail_on_cut": true}"#, 400, "context_length_exceeded"),
            (#"{"limits": {"max_body_bytes": 9}, "refuse_oversize": true}"#, 413, "request_too_large"),
        ] {
            let outcome = try XCTUnwrap(App(settings).fetch(request))
            XCTAssertEqual(outcome.status, status)
            XCTAssertEqual(outcome.url, request.url)
            XCTAssert(outcome.body.contains(code), outcome.body)
        }
        XCTAssertEqual(server.received.all.count, 1)
    }

    func testTheWindowGrowsWhenOllamaRefusesInAStreamsFirstLine() throws {
        let server = StandIn { request, connection in
            connection.head(200, "Content-Type: application/x-ndjson")
            switch request.line {
            case "POST /api/show": connection.write(#"{"model_info":{"general.architecture":"a","a.context_length":8192}}"#)
            case "GET /api/tags", "GET /api/ps":
                connection.write(#"{"models":[{"name":"m:latest","digest":"0123456789ab","context_length":4096}]}"#)
            case _ where request.body.contains(#""num_ctx":8192"#): connection.write("{\"done\":false}\n{\"done\":true,\"prompt_eval_count\":5000}\n")
            default: connection.write("{\"error\":\"the input length exceeds the context length\"}\n")
            }
        }
        let app = try App(#"{"grow_window": 8192}"#)
        app.stream(post(server.at("/api/generate"), #"{"model":"m","prompt":"Hi"}"#))
        app.host.ends.wait()
        XCTAssertEqual(app.host.chunks.all.joined(), "{\"done\":false}\n{\"done\":true,\"prompt_eval_count\":5000}\n")
        XCTAssertEqual(app.verdicts.all.map(\.window), [8192])
    }

    func testASessionWithoutADelegateSendsWhatItSendsWithoutUs() throws {
        let server = StandIn { $0.line.hasSuffix(chat) ? $1.head(307, "Location: /v1/messages", "Content-Length: 0") : $1.head() }
        for configuration in [.ephemeral, try URLSessionConfiguration.ephemeral.withPromptPress()] {
            let ends = Log<Void>()
            URLSession(configuration: configuration).dataTask(with: post(server.at(chat), cleanBody)) { _, _, _ in ends.add(()) }.resume()
            ends.wait()
        }
        let arrivals = server.received.all
        XCTAssertEqual(arrivals.count, 4)
        XCTAssertEqual(arrivals.suffix(2), arrivals.prefix(2))
    }

    #if os(Linux)
        func testOnLinuxAnUploadPassesAndADownloadFails() throws {
            let (server, app) = (StandIn { $1.head(); $1.write($0.body) }, try App())
            var upload = post(server.at(chat))
            upload.httpBody = nil
            app.session.uploadTask(with: upload, from: Data(noisyBody.utf8)).resume()
            app.host.ends.wait()
            XCTAssertEqual(app.host.chunks.all.joined(), noisyBody)
            app.session.downloadTask(with: post(server.at(chat))).resume()
            XCTAssertEqual(app.host.ends.wait(for: 2).map { ($0 as? PromptPressError)?.kind }, [nil, .notADataTask])
        }
    #endif
}
