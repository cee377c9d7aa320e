import CPromptPress
import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// Tells when a server cut the prompt, and keeps what it needs of earlier requests, in bounded memory.
///
/// Any number of tasks may use it at once.
public final class Detector: @unchecked Sendable {
    let handle: OpaquePointer?

    /// Takes settings as JSON, such as `{"window": 4096}`.
    public init(settings: String = "") throws {
        var handle: OpaquePointer?
        var detail = promptpress_buffer()
        let status = settings.lend { promptpress_detector_new($0.baseAddress, $0.count, &handle, &detail) }
        try check(status, detail)
        self.handle = handle
    }

    /// Throws if a name in the settings is one that the library does not know.
    public convenience init(_ settings: PromptPressSettings) throws {
        try self.init(settings: settings.json)
    }

    deinit {
        promptpress_detector_free(handle)
    }

    /// Begins to watch a request, after `rewriter` has rewritten it. Send `request` as it is afterwards.
    /// It throws only under `refuse_oversize`.
    public func watch(
        _ request: inout URLRequest, rewriter: Rewriter? = nil, options: RequestOptions = RequestOptions()
    ) throws -> Watch {
        Watch(exchange: try Exchange(rewriter, self, request: &request, options: options))
    }

    /// The same for the body of a POST to a URL or path, for a host without `URLSession`. Send `body` as it is
    /// afterwards, with its new length.
    public func watch(
        _ body: inout Data, url: String, headers: [String: String] = [:], rewriter: Rewriter? = nil,
        options: RequestOptions = RequestOptions()
    ) throws -> Watch {
        let exchange = try Exchange(rewriter, self, method: "POST", url: url, headers: headers, options: options)
        body = try exchange.send(body) ?? body
        return Watch(exchange: exchange)
    }
}

/// One exchange under watch. Give it the response, then each chunk in order, then `finish`.
public struct Watch: Sendable {
    let exchange: Exchange

    /// What the rewriter did, if there was one.
    public var report: Report? { exchange.report }

    /// The verdict, once the protocol's last event has been fed. A request that is not for a model has none.
    public var verdict: Verdict? {
        exchange.call { _ = promptpress_exchange_verdict($0, &$1) }.takeJSON()
    }

    /// Takes a response from `URLSession`, which has decoded any `Content-Encoding` already.
    public func receive(_ response: URLResponse) {
        receive(status: (response as? HTTPURLResponse)?.statusCode ?? 200, headers: response.headersThatMatter)
    }

    /// Takes a response's status and headers.
    public func receive(status: Int, headers: [String: String] = [:]) {
        _ = exchange.call { handle, _ in
            _ = headerLines(headers).lend {
                promptpress_exchange_respond(handle, UInt16(clamping: status), $0.baseAddress, $0.count)
            }
        }
    }

    /// Takes the next chunk, split anywhere, and returns the bytes to use. These are the chunk itself, unless
    /// the library undoes an edit to the request: a usage that it asked for, or the name of a derived model.
    @discardableResult
    public func feed(_ chunk: Data) -> Data {
        exchange.call { handle, out in
            _ = chunk.lend { promptpress_exchange_feed(handle, $0.baseAddress, $0.count, &out) }
        }.takeData() ?? chunk
    }

    /// Says that the response has ended, or that it `failed`. Gives the verdict, and the bytes of an unfinished
    /// line that `feed` still held; there are none unless it changes the response.
    ///
    /// A failure in a task that is cancelled counts as `abandon`.
    @discardableResult
    public func finish(failed: Bool = false) -> (verdict: Verdict?, rest: Data) {
        let failure = Task.isCancelled ? PROMPTPRESS_END_ABANDONED : PROMPTPRESS_END_BROKEN
        let rest = end(failed ? failure : PROMPTPRESS_END_COMPLETE)
        return (verdict, rest)
    }

    /// Says that the host has stopped reading. A verdict that is there already stays.
    public func abandon() {
        _ = end(PROMPTPRESS_END_ABANDONED)
    }

    /// Takes a whole response, for a host without `URLSession`. Gives the verdict, and the body to use.
    public func finish(status: Int, headers: [String: String] = [:], body: Data) -> (verdict: Verdict?, body: Data) {
        receive(status: status, headers: headers)
        let (passed, ending) = (feed(body), finish())
        return (ending.verdict, passed + ending.rest)
    }

    private func end(_ how: Int32) -> Data {
        exchange.call { _ = promptpress_exchange_end($0, UInt32(how), &$1) }.takeData() ?? Data()
    }
}

extension URLResponse {
    /// `URLSession` has decoded the body, so its `Content-Encoding` must not be passed on.
    var headersThatMatter: [String: String] {
        let server = (self as? HTTPURLResponse)?.value(forHTTPHeaderField: "Server")
        return ["Content-Type": mimeType, "Server": server].compactMapValues { $0 }
    }
}
