// Sending a request to Ollama's own API with a window that holds it.

internal import CPromptPress
import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// How often a request looks whether others have finished changing the window.
private let pollNanoseconds: UInt64 = 10_000_000
private let httpOK = 200

extension Watch {
    /// Sends the request through `fetch`, such as `URLSession.data(for:)`. Under the setting `grow_window` that may
    /// take several calls, some of them to other routes of the same server. It throws `tooLong` if no window holds
    /// the prompt.
    public func send(
        _ request: URLRequest, with fetch: (URLRequest) async throws -> (Data, URLResponse)
    ) async throws -> (Data, URLResponse) {
        try await grow(request, fetch, read: { $0 }).result
    }

    /// The same for a stream, as from `URLSession.bytes(for:)`. An error's body has been read by the time it is known
    /// to be final, so it is thrown, as `serverError`.
    public func send<Bytes: AsyncSequence>(
        _ request: URLRequest, with fetch: (URLRequest) async throws -> (Bytes, URLResponse)
    ) async throws -> (Bytes, URLResponse) where Bytes.Element == UInt8 {
        let (result, error) = try await grow(request, fetch) { try await $0.reduce(into: Data()) { $0.append($1) } }
        if let error {
            receive(result.1)
            feed(error)
            finish()
            throw PromptPressError(kind: .serverError, description: String(decoding: error, as: UTF8.self))
        }
        return result
    }

    /// Also gives the response's body, if that has been read.
    private func grow<Body>(
        _ request: URLRequest, _ fetch: (URLRequest) async throws -> (Body, URLResponse),
        read: (Body) async throws -> Data
    ) async throws -> (result: (Body, URLResponse), read: Data?) {
        var latest: (result: (Body, URLResponse), read: Data?)?
        do {
            while true {
                let (step, url, body) = exchange.grow(request.httpBody ?? Data())
                var next = request
                next.httpBody = body
                next.setValue(nil, forHTTPHeaderField: "Content-Length")
                switch step {
                case PROMPTPRESS_STEP_WAIT:
                    try await Task.sleep(nanoseconds: pollNanoseconds)
                case PROMPTPRESS_STEP_ASK:
                    (next.url, next.httpMethod) = (url, body == nil ? "GET" : "POST")
                    // If the server is out of reach, the client's own request will say so.
                    if let (answer, response) = try? await fetch(next), let data = try? await read(answer) {
                        exchange.answer(response, data)
                    }
                case PROMPTPRESS_STEP_SEND:
                    let (answer, response) = try await fetch(next)
                    let error = status(of: response) == httpOK ? nil : try await read(answer)
                    exchange.answer(response, error ?? Data())
                    latest = ((answer, response), error)
                case PROMPTPRESS_STEP_REFUSE:
                    receive(status: 400)
                    feed(body ?? Data())
                    finish()
                    let error = try? JSONDecoder().decode([String: String].self, from: body ?? Data())
                    throw PromptPressError(kind: .tooLong, description: error?["error"] ?? "the prompt is too long")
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

private func status(of response: URLResponse) -> Int {
    (response as? HTTPURLResponse)?.statusCode ?? httpOK
}

extension Exchange {
    fileprivate func grow(_ body: Data) -> (step: Int32, url: URL?, body: Data?) {
        var step: UInt32 = 0
        var url = promptpress_buffer()
        let out = call { handle, out in
            _ = body.lend { promptpress_exchange_grow(handle, $0.baseAddress, $0.count, &step, &url, &out) }
        }
        return (Int32(step), url.takeString().flatMap(URL.init(string:)), out.takeData())
    }

    fileprivate func answer(_ response: URLResponse, _ body: Data) {
        let code = UInt16(clamping: status(of: response))
        _ = call { handle, _ in
            _ = body.lend { promptpress_exchange_answer(handle, code, nil, 0, $0.baseAddress, $0.count) }
        }
    }
}
