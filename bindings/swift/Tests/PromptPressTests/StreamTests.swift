import Foundation
import PromptPress
import XCTest

private let usage = #"data: {"choices":[],"usage":{"prompt_tokens":10}}"#
private let text = #"data: {"choices":[{"delta":{"content":"Hé"}}]}"#
private let done = "data: [DONE]"
private let events = [text, usage, done]

private struct Broken: Error {}

private func bytes(_ events: [String]) -> [UInt8] {
    Array(events.map { $0 + "\n\n" }.joined().utf8)
}

/// A prompt that is cut, whose response has begun.
private func begin(askForUsage: Bool = false) throws -> Watch {
    var settings = PromptPressSettings()
    settings.askForUsage = askForUsage
    var body = Data(#"{"stream":true,"messages":[{"role":"user","content":"\#(String(repeating: "word ", count: 500))"}]}"#.utf8)
    let watch = try Detector(settings).watch(&body, url: "/v1/chat/completions")
    watch.receive(status: 200, headers: ["Content-Type": "text/event-stream"])
    return watch
}

private func stream<Element: Sendable>(
    _ elements: [Element], error: (any Error)? = nil, staysOpen: Bool = false
) -> AsyncThrowingStream<Element, any Error> {
    AsyncThrowingStream { stream in
        elements.forEach { stream.yield($0) }
        if !staysOpen { stream.finish(throwing: error) }
    }
}

private func all<Sequence: AsyncSequence>(_ sequence: Sequence) async throws -> [Sequence.Element] {
    try await sequence.reduce(into: []) { $0.append($1) }
}

final class StreamTests: XCTestCase {
    func testBytesAndLinesPassAndGiveTheVerdict() async throws {
        for (askForUsage, passed) in [(false, events), (true, [text, done])] {
            let watches = try [begin(askForUsage: askForUsage), begin(askForUsage: askForUsage)]
            let (readBytes, readLines) = try await (all(watches[0].bytes(stream(bytes(events)))), all(watches[1].lines(stream(events))))
            XCTAssertEqual(readBytes, bytes(passed))
            XCTAssertEqual(readLines, passed)
            XCTAssertEqual(watches.map { $0.verdict?.outcome }, [.cut, .cut])
        }
    }

    func testALoopThatStopsAtTheLastLineHasItsVerdict() async throws {
        let watches = try [begin(), begin(), begin()]
        var read: [UInt8] = []
        for try await byte in watches[0].bytes(stream(bytes(events), staysOpen: true)) {
            read.append(byte)
            if read.count == bytes(events).count - 1 { break }
        }
        for try await line in watches[1].lines(stream(events, staysOpen: true)) where line == done { break }
        for try await _ in watches[2].lines(stream(events, staysOpen: true)) { break }
        XCTAssertEqual(watches.map { $0.verdict?.reason }, ["own_text", "own_text", "abandoned"])
    }

    func testAnErrorGoesOnAndBreaksTheStream() async throws {
        for (error, reason) in [(Broken() as any Error, "broken_stream"), (CancellationError(), "abandoned")] {
            let watches = try [begin(), begin()]
            let readBytes = try? await all(watches[0].bytes(stream(bytes([text]), error: error)))
            let readLines = try? await all(watches[1].lines(stream([text], error: error)))
            XCTAssert(readBytes == nil && readLines == nil)
            XCTAssertEqual(watches.map { $0.verdict?.reason }, [reason, reason])
        }
    }

    func testACancelledTaskIsAbandoned() async throws {
        let watches = try [begin(), begin(), begin()]
        let task = Task {
            _ = try await all(watches[0].bytes(stream(bytes([text]), staysOpen: true)))
            _ = try await all(watches[1].lines(stream([text], staysOpen: true)))
            watches[2].finish(failed: true)
        }
        task.cancel()
        try await task.value
        XCTAssertEqual(watches.map { $0.verdict?.reason }, ["abandoned", "abandoned", "abandoned"])
    }

    func testAHostWithoutURLSessionWatchesData() throws {
        let detector = try Detector()
        for (tokens, outcome) in [(900, Verdict.Outcome.clear), (100, .cut)] {
            var body = Data(#"{"tools":[{"function":{"name":"t","parameters":{"$comment":"c"}}}]}"#.utf8)
            let watch = try detector.watch(&body, url: "/v1/chat/completions", rewriter: .safe)
            XCTAssertEqual(body, Data(#"{"tools":[{"function":{"name":"t","parameters":{}}}]}"#.utf8))
            let response = Data(#"{"usage":{"prompt_tokens":\#(tokens)}}"#.utf8)
            let ending = watch.finish(status: 200, body: response)
            XCTAssertEqual(ending.verdict?.outcome, outcome)
            XCTAssertEqual(ending.body, response)
        }
    }
}
