import CPromptPress
import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// Steers the library for one request.
public struct RequestOptions: Sendable {
    /// Neither read nor change the request.
    public var bypass: Bool
    /// Report what would change, and change nothing.
    public var dryRun: Bool
    /// Only requests of one scope are compared for cut detection: a tenant, say.
    public var scope: String
    /// A text of your own, which comes back in the report and the verdict.
    public var tag: String

    public init(bypass: Bool = false, dryRun: Bool = false, scope: String = "", tag: String = "") {
        (self.bypass, self.dryRun, self.scope, self.tag) = (bypass, dryRun, scope, tag)
    }
}

func headerLines(_ headers: [String: String]) -> String {
    headers.map { "\($0):\($1)\n" }.joined()
}

/// Owns the library's exchange, which makes every decision.
final class Exchange: @unchecked Sendable {
    private let handle: OpaquePointer?
    private let lock = NSLock()

    init(
        _ rewriter: Rewriter?, _ detector: Detector?, method: String, url: String, headers: [String: String],
        options: RequestOptions
    ) throws {
        var handle: OpaquePointer?
        let flags = UInt32((options.bypass ? PROMPTPRESS_BYPASS : 0) | (options.dryRun ? PROMPTPRESS_DRY_RUN : 0))
        defer { withExtendedLifetime((rewriter, detector)) {} }
        try lend([method, url, headerLines(headers), options.scope, options.tag]) { t in
            try check(
                promptpress_exchange_new(
                    rewriter?.handle, detector?.handle, t[0].baseAddress, t[0].count, t[1].baseAddress, t[1].count,
                    t[2].baseAddress, t[2].count, t[3].baseAddress, t[3].count, t[4].baseAddress, t[4].count,
                    flags, &handle))
        }
        self.handle = handle
    }

    convenience init(_ rewriter: Rewriter?, _ detector: Detector?, headOf request: URLRequest, options: RequestOptions) throws {
        try self.init(
            rewriter, detector, method: request.httpMethod ?? "GET", url: request.url?.absoluteString ?? "",
            headers: request.allHTTPHeaderFields ?? [:], options: options)
    }

    /// Begins an exchange, and makes `request` the one to send.
    convenience init(_ rewriter: Rewriter?, _ detector: Detector?, request: inout URLRequest, options: RequestOptions) throws {
        var options = options
        // A stream can be read only once, and that is for the session to do.
        options.bypass = options.bypass || request.httpBodyStream != nil
        try self.init(rewriter, detector, headOf: request, options: options)
        try prepare(&request)
    }

    deinit {
        promptpress_exchange_free(handle)
    }

    /// Makes a call that has one output, on one thread at a time.
    func call(_ body: (OpaquePointer?, inout promptpress_buffer) throws -> Void) rethrows -> promptpress_buffer {
        var out = promptpress_buffer()
        lock.lock()
        defer { withExtendedLifetime(self) { lock.unlock() } }
        try body(handle, &out)
        return out
    }

    /// The body to send instead, if it changed.
    func send(_ body: Data) throws -> Data? {
        try call { handle, out in
            let status = body.lend { promptpress_exchange_request(handle, $0.baseAddress, $0.count, &out) }
            if status == PROMPTPRESS_REFUSED { try check(status) }
        }.takeData()
    }

    /// Makes `request` the one to send. It throws only under `refuse_oversize`.
    func prepare(_ request: inout URLRequest) throws {
        guard let body = try send(request.httpBody ?? Data()) else { return }
        request.httpBody = body
        if request.value(forHTTPHeaderField: "Content-Length") != nil {
            request.setValue(String(body.count), forHTTPHeaderField: "Content-Length")
        }
    }

    /// The error's body, after that has thrown.
    var oversizeRefusal: Data {
        call { _ = promptpress_exchange_refusal($0, &$1) }.takeData() ?? Data()
    }

    /// Whether the request's body is worth reading.
    var isAdmitted: Bool {
        var isAdmitted = false
        _ = call { handle, _ in isAdmitted = promptpress_exchange_admits(handle, nil) }
        return isAdmitted
    }

    /// Whether `feed` may give other bytes than it takes.
    var changesResponse: Bool {
        var state: UInt32 = 0
        _ = call { handle, _ in state = promptpress_exchange_state(handle) }
        return state & UInt32(PROMPTPRESS_CHANGES_RESPONSE) != 0
    }

    var report: Report? {
        call { _ = promptpress_exchange_report($0, &$1) }.takeJSON()
    }
}
