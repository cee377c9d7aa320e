// Sending a request that may take several calls.

internal import CPromptPress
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

    /// Also gives the response's body, if that has been read.
    private func sendInSteps<Body>(
        _ request: URLRequest, _ fetch: (URLRequest) async throws -> (Body, URLResponse),
        read: (Body) async throws -> Data
    ) async throws -> (result: (Body, URLResponse), read: Data?) {
        var latest: (result: (Body, URLResponse), read: Data?)?
        do {
            while true {
                let (step, url, body) = exchange.nextStep()
                var next = request
                next.httpBody = body
                next.setValue(nil, forHTTPHeaderField: "Content-Length")
                switch step {
                case PROMPTPRESS_STEP_WAIT:
                    try await Task.sleep(nanoseconds: pollNanoseconds)
                case PROMPTPRESS_STEP_ASK:
                    (next.url, next.httpMethod) = (url, exchange.method)
                    // If the server is out of reach, the client's own request will say so.
                    if let (answer, response) = try? await fetch(next), let data = try? await read(answer) {
                        exchange.answer(response, data)
                    }
                case PROMPTPRESS_STEP_SEND:
                    let (answer, response) = try await fetch(next)
                    let error = status(of: response) == httpOK ? nil : try await read(answer)
                    exchange.answer(response, error ?? answer as? Data ?? Data())
                    latest = ((answer, response), error)
                case PROMPTPRESS_STEP_REFUSE:
                    let verdict = finish(status: exchange.refusalStatus, body: body ?? Data()).verdict
                    throw PromptPressError(kind: .tooLong, description: verdict?.message ?? "the prompt is too long")
                case PROMPTPRESS_STEP_RESPOND:
                    return (try ownResponse(to: request, body ?? Data()), nil)
                default:
                    if step == PROMPTPRESS_STEP_DELIVER, let latest { return latest }
                    return (try await fetch(request), nil)
                }
            }
        } catch {
            // Other requests may be waiting for this one.
            finish(failed: true)
            throw error
        }
    }
}

/// The library writes the response to `/v1/embeddings` itself. No stream of the caller's own type can be made of that.
private func ownResponse<Body>(to request: URLRequest, _ data: Data) throws -> (Body, URLResponse) {
    let headers = ["Content-Type": "application/json"]
    guard let body = data as? Body, let url = request.url,
        let response = HTTPURLResponse(url: url, statusCode: httpOK, httpVersion: nil, headerFields: headers)
    else {
        throw PromptPressError(kind: .notAStream, description: "fetch embeddings as Data, such as with URLSession.data(for:)")
    }
    return (body, response)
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

    fileprivate var refusalStatus: Int {
        var status = 0
        _ = call { handle, _ in status = Int(promptpress_exchange_refusal_head(handle, nil)) }
        return status
    }
}
