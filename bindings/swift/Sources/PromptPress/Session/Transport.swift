// One request of a session, from its body to the end of its response.

import CPromptPress
import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

private let httpContentTooLarge = 413
private let bodyChunkBytes = 64 << 10
/// A longer response is not waited for.
private let mostHeldBytes = 64 << 20

struct Transport: Sendable {
    let rewriter: Rewriter
    let detector: Detector
    let upstream: Upstream
    let onReport: (@Sendable (URLRequest, Report) -> Void)?
    let onVerdict: (@Sendable (URLRequest, Verdict) -> Void)?

    /// Whether the request is to a model, and worth reading.
    func admits(_ request: URLRequest) -> Bool {
        (try? Exchange(rewriter, detector, headOf: request, options: RequestOptions()))?.isAdmitted == true
    }

    /// The verdict is told before the session learns of the end.
    func load(_ request: URLRequest, for recipient: Recipient) async {
        var watch: Watch?
        var failure: (any Error)?
        do {
            try recipient.checkTask()
            let begun = Watch(exchange: try Exchange(rewriter, detector, headOf: request, options: RequestOptions()))
            watch = begun
            try await relay(try await request.withBodyInMemory(), begun, to: recipient)
        } catch {
            failure = error
            watch?.finish(failed: true)
        }
        if let verdict = watch?.verdict { onVerdict?(request, verdict) }
        recipient.finish(failure)
    }

    private func relay(_ request: URLRequest, _ watch: Watch, to recipient: Recipient) async throws {
        let (body, response) = try await send(request, watch, for: recipient)
        watch.receive(response)
        if var next = body.redirect {
            // It will pass through here again, and so needs the client's own body.
            if next.httpMethod == request.httpMethod { next.replaceBody(request.httpBody) }
            recipient.redirect(to: next, after: response)
        }
        recipient.receive(watch.exchange.changesResponse ? response.withoutLength : response)
        while let chunk = try await body.next() {
            recipient.receive(watch.feed(chunk))
        }
        recipient.receive(watch.finish().rest)
    }

    /// A refusal is a response in the API's own shape, since that is what the host's client knows.
    private func send(_ client: URLRequest, _ watch: Watch, for recipient: Recipient) async throws -> (Chunks, URLResponse) {
        defer { if let report = watch.report { onReport?(client, report) } }
        var request = client
        let own: OwnResponse
        if (try? watch.exchange.prepare(&request)) == nil {
            own = OwnResponse(status: httpContentTooLarge, body: watch.exchange.oversizeRefusal)
        } else {
            let outcome = try await watch.takeSteps(
                request,
                ask: { try await upstream.fetchWhole($0, for: recipient) },
                send: { try await upstream.fetch($0, for: recipient) },
                hold: { await hold(watch.exchange.hold($1), of: $0) })
            switch outcome {
            case .delivered(let body, let response, _): return (body, response)
            case .refused(let response), .written(let response): own = response
            }
        }
        return (Chunks(whole: own.body), try own.head(for: client))
    }

    private func hold(_ wanted: Int32, of body: Chunks) async -> Data? {
        if wanted == PROMPTPRESS_HOLD_NOTHING { return nil }
        return await body.peek(firstLine: wanted == PROMPTPRESS_HOLD_FIRST_LINE, limit: mostHeldBytes)
    }
}

extension URLRequest {
    /// Apple's Foundation gives a protocol every body as a stream.
    fileprivate func withBodyInMemory() async throws -> URLRequest {
        guard httpBody == nil, httpBodyStream != nil else { return self }
        var request = self
        // Reading may block, which a task must not.
        request.replaceBody(
            try await withCheckedThrowingContinuation { reading in
                DispatchQueue.global().async { reading.resume(with: Result { try self.httpBodyStream?.readAll() }) }
            })
        return request
    }
}

extension InputStream {
    fileprivate func readAll() throws -> Data {
        open()
        defer { close() }
        var (all, chunk) = (Data(), [UInt8](repeating: 0, count: bodyChunkBytes))
        while true {
            let count = read(&chunk, maxLength: chunk.count)
            if count < 0 { throw streamError ?? URLError(.requestBodyStreamExhausted) }
            if count == 0 { return all }
            all.append(contentsOf: chunk[..<count])
        }
    }
}

extension URLResponse {
    fileprivate var withoutLength: URLResponse {
        guard let response = self as? HTTPURLResponse, let url else { return self }
        let headers = (response.allHeaderFields as? [String: String])?.filter { $0.key.lowercased() != "content-length" }
        return HTTPURLResponse(url: url, statusCode: response.statusCode, httpVersion: nil, headerFields: headers) ?? self
    }
}
