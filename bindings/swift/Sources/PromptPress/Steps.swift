// Sending a request that may take several calls.

import CPromptPress
import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// How often a request looks whether others have finished changing the window.
private let pollNanoseconds: UInt64 = 10_000_000
private let httpOK = 200

extension Watch {
    /// Sends the request through `fetch`, such as `URLSession.data(for:)`. That may take several calls: to other
    /// routes of the same server under `grow_window` or `fold_messages`, or one more if a change of ours is refused.
    /// It throws `tooLong` if no window holds
    /// the prompt. Use the bytes that the watch gives back for the response: they name the model that you asked for.
    public func send(
        _ request: URLRequest, with fetch: (URLRequest) async throws -> (Data, URLResponse)
    ) async throws -> (Data, URLResponse) {
        try await sendInSteps(request, fetch, read: { $0 }).result
    }

    /// The same for a stream, as from `URLSession.bytes(for:)`. An error's body has been read by the time it is known
    /// to be final, so it is thrown, as `serverError`.
    public func send<Bytes: AsyncSequence>(
        _ request: URLRequest, with fetch: (URLRequest) async throws -> (Bytes, URLResponse)
    ) async throws -> (Bytes, URLResponse) where Bytes.Element == UInt8 {
        let (result, error) = try await sendInSteps(request, fetch) { try await $0.reduce(into: Data()) { $0.append($1) } }
        if let error {
            receive(result.1)
            feed(error)
            finish()
            throw PromptPressError(kind: .serverError, description: String(decoding: error, as: UTF8.self))
        }
        return result
    }

    /// Also gives the response's body, if it is an error's and so has been read.
    private func sendInSteps<Body>(
        _ request: URLRequest, _ fetch: (URLRequest) async throws -> (Body, URLResponse),
        read: (Body) async throws -> Data
    ) async throws -> (result: (Body, URLResponse), read: Data?) {
        let outcome = try await takeSteps(
            request,
            ask: { request in
                let (body, response) = try await fetch(request)
                return (try await read(body), response)
            },
            send: fetch,
            hold: { body, response in status(of: response) == httpOK ? body as? Data : try await read(body) })
        switch outcome {
        case .delivered(let body, let response, let held):
            return ((body, response), held)
        case .refused(let own):
            let verdict = finish(status: own.status, body: own.body).verdict
            throw PromptPressError(kind: .tooLong, description: verdict?.message ?? "the prompt is too long")
        case .written(let own):
            // No stream of the caller's own type can be made of it.
            guard let body = own.body as? Body else {
                finish(failed: true)
                throw PromptPressError(kind: .notAStream, description: "fetch embeddings as Data, such as with URLSession.data(for:)")
            }
            return ((body, try own.head(for: request)), nil)
        }
    }

    /// Makes the calls that the library wants. `ask` is for its own, and `hold` shows it what it may see of a response to `send`.
    func takeSteps<Body>(
        _ request: URLRequest, ask: (URLRequest) async throws -> (Data, URLResponse),
        send: (URLRequest) async throws -> (Body, URLResponse), hold: (Body, URLResponse) async throws -> Data?
    ) async throws -> StepsOutcome<Body> {
        var latest: StepsOutcome<Body>?
        do {
            while true {
                let (step, url, body) = exchange.nextStep()
                var next = request
                next.replaceBody(body)
                switch step {
                case PROMPTPRESS_STEP_WAIT:
                    try await Task.sleep(nanoseconds: pollNanoseconds)
                case PROMPTPRESS_STEP_ASK:
                    (next.url, next.httpMethod) = (url, exchange.method)
                    // If the server is out of reach, the client's own request will say so.
                    if let (data, response) = try? await ask(next) { exchange.answer(response, data) }
                    try Task.checkCancellation()
                case PROMPTPRESS_STEP_SEND:
                    let (answer, response) = try await send(next)
                    let held = try await hold(answer, response)
                    exchange.answer(response, held ?? Data())
                    latest = .delivered(answer, response, held: held)
                case PROMPTPRESS_STEP_REFUSE:
                    return .refused(exchange.refusal(body ?? Data()))
                case PROMPTPRESS_STEP_RESPOND:
                    return .written(OwnResponse(status: httpOK, body: body ?? Data()))
                default:
                    if step == PROMPTPRESS_STEP_DELIVER, let latest { return latest }
                    let (answer, response) = try await send(request)
                    return .delivered(answer, response, held: nil)
                }
            }
        } catch {
            // Other requests may be waiting for this one.
            finish(failed: true)
            throw error
        }
    }
}

enum StepsOutcome<Body> {
    case delivered(Body, URLResponse, held: Data?)
    case refused(OwnResponse)
    /// The library writes the response to `/v1/embeddings` itself.
    case written(OwnResponse)
}

/// A response that the library gives in the server's place.
struct OwnResponse {
    let status: Int
    var contentType = "application/json"
    let body: Data

    func head(for request: URLRequest) throws -> URLResponse {
        guard let url = request.url,
            let head = HTTPURLResponse(url: url, statusCode: status, httpVersion: nil, headerFields: ["Content-Type": contentType])
        else { throw URLError(.badURL) }
        return head
    }
}

extension URLRequest {
    mutating func replaceBody(_ body: Data?) {
        httpBodyStream = nil
        httpBody = body
        setValue(nil, forHTTPHeaderField: "Content-Length")
    }
}

private func status(of response: URLResponse) -> Int {
    (response as? HTTPURLResponse)?.statusCode ?? httpOK
}

extension Exchange {
    fileprivate func nextStep() -> (step: Int32, url: URL?, body: Data?) {
        var step: UInt32 = 0
        var url = promptpress_buffer()
        let out = call { _ = promptpress_exchange_step($0, &step, &url, &$1) }
        return (Int32(step), url.takeString().flatMap(URL.init(string:)), out.takeData())
    }

    fileprivate func answer(_ response: URLResponse, _ body: Data) {
        let code = UInt16(clamping: status(of: response))
        let headers = headerLines(response.headersThatMatter)
        _ = call { handle, _ in
            headers.lend { head in
                _ = body.lend { promptpress_exchange_answer(handle, code, head.baseAddress, head.count, $0.baseAddress, $0.count) }
            }
        }
    }

    fileprivate var method: String {
        var method = ""
        _ = call { handle, _ in method = String(promptpress_exchange_method(handle)) }
        return method
    }

    fileprivate func refusal(_ body: Data) -> OwnResponse {
        var (status, contentType) = (0, promptpress_text())
        _ = call { handle, _ in status = Int(promptpress_exchange_refusal_head(handle, &contentType)) }
        return OwnResponse(status: status, contentType: String(contentType), body: body)
    }

    /// How much of this response's body the library wants before its next step.
    func hold(_ response: URLResponse) -> Int32 {
        var hold: UInt32 = 0
        _ = call { handle, _ in
            hold = headerLines(response.headersThatMatter).lend {
                promptpress_exchange_hold(handle, UInt16(clamping: status(of: response)), $0.baseAddress, $0.count)
            }
        }
        return Int32(hold)
    }
}
