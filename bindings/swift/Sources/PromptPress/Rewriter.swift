import CPromptPress
import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// Compacts tool results, minifies schemas and rewrites requests, by one set of settings.
///
/// It never changes, so any number of tasks may use it at once.
public final class Rewriter: @unchecked Sendable {
    let handle: OpaquePointer?

    /// The same JSON values and words; file text and diffs are left alone.
    public static let safe = builtIn("safe")
    /// Only what carries no fact goes, and there is no notation to decode.
    public static let lean = builtIn("lean")
    /// Every fact stays, in a notation that has an inverse. For models that pass the quiz.
    public static let dense2 = builtIn("dense-2")
    /// What existing hosts do, byte for byte. It is lossy, and does not guard file text.
    public static let classic = builtIn("classic")

    private static func builtIn(_ profile: String) -> Rewriter {
        // Without a handle, every call fails open.
        (try? Rewriter(settings: #"{"profile":"\#(profile)"}"#)) ?? Rewriter(handle: nil)
    }

    private init(handle: OpaquePointer?) {
        self.handle = handle
    }

    /// Takes settings as JSON, such as `{"leave_tools": ["sql_*"]}`.
    public convenience init(settings: String = "") throws {
        var handle: OpaquePointer?
        var detail = promptpress_buffer()
        let status = settings.lend { promptpress_rewriter_new($0.baseAddress, $0.count, &handle, &detail) }
        try check(status, detail)
        self.init(handle: handle)
    }

    /// Throws if a name in the settings is one that the library does not know.
    public convenience init(_ settings: PromptPressSettings) throws {
        try self.init(settings: settings.json)
    }

    deinit {
        promptpress_rewriter_free(handle)
    }

    /// What to tell the user if the settings name rules that are gone.
    public var warning: String? {
        var out = promptpress_buffer()
        _ = promptpress_rewriter_warning(handle, &out)
        return out.takeString()
    }

    /// Compacts a tool result. With the tool's name and its call's arguments, file text is told better.
    public func compact(_ text: String, tool: String? = nil, arguments: String? = nil) -> String {
        compaction(of: text, tool: tool, arguments: arguments).text
    }

    /// Compacts a tool result. Data that is not UTF-8 comes back unchanged.
    public func compact(_ text: Data, tool: String? = nil, arguments: String? = nil) -> Data {
        text.lend { compact($0, tool, arguments) }.out.takeData() ?? text
    }

    /// Compacts a tool result, and tells why if it was left alone.
    public func compaction(of text: String, tool: String? = nil, arguments: String? = nil) -> Compaction {
        let (out, reason) = text.lend { compact($0, tool, arguments) }
        return Compaction(text: out.takeString() ?? text, passedOver: reason.len == 0 ? nil : .init(rawValue: String(reason)))
    }

    private func compact(_ text: Loan, _ tool: String?, _ arguments: String?) -> (out: promptpress_buffer, reason: promptpress_text) {
        var (out, reason) = (promptpress_buffer(), promptpress_text())
        defer { withExtendedLifetime(self) {} }
        _ = lend([tool ?? "", arguments ?? ""]) { call in
            promptpress_rewriter_compact_with_reason(
                handle, text.baseAddress, text.count, call[0].baseAddress, call[0].count,
                call[1].baseAddress, call[1].count, &out, &reason)
        }
        return (out, reason)
    }

    /// Minifies a schema that belongs to no tool, and writes it as compact JSON.
    public func minify(schema: String) throws -> String {
        try minify(tool: "", description: "", schema: schema).schema
    }

    /// Minifies a schema that belongs to no tool, and writes it as compact JSON.
    public func minify(schema: Data) throws -> Data {
        try minify(tool: "", description: "", schema: schema).schema
    }

    /// Minifies a tool's description and schema.
    public func minify(tool: String, description: String, schema: String) throws -> (description: String, schema: String) {
        let out = try schema.lend { try minify(tool, description, $0) }
        return (out.description, out.schema.takeString() ?? schema)
    }

    /// Minifies a tool's description and schema.
    public func minify(tool: String, description: String, schema: Data) throws -> (description: String, schema: Data) {
        let out = try schema.lend { try minify(tool, description, $0) }
        return (out.description, out.schema.takeData() ?? schema)
    }

    private func minify(_ name: String, _ description: String, _ schema: Loan) throws -> (description: String, schema: promptpress_buffer) {
        var (outDescription, outSchema, detail) = (promptpress_buffer(), promptpress_buffer(), promptpress_buffer())
        defer { withExtendedLifetime(self) {} }
        let status = lend([name, description]) { tool in
            promptpress_rewriter_minify_tool(
                handle, tool[0].baseAddress, tool[0].count, tool[1].baseAddress, tool[1].count,
                schema.baseAddress, schema.count, &outDescription, &outSchema, &detail)
        }
        try check(status, detail)
        return (outDescription.takeString() ?? description, outSchema)
    }

    /// Rewrites the body of a POST to a URL or path. A body that can't be rewritten comes back as it is, with
    /// the reason in the report. It throws only under `refuse_oversize`.
    public func rewrite(_ body: Data, url: String) throws -> (body: Data, report: Report) {
        let exchange = try Exchange(self, nil, method: "POST", url: url, headers: [:], options: RequestOptions())
        return (try exchange.send(body) ?? body, exchange.report ?? Report())
    }

    /// Rewrites a request's `httpBody` and corrects its length. A streamed body is left alone. It throws only
    /// under `refuse_oversize`.
    @discardableResult
    public func rewrite(_ request: inout URLRequest, options: RequestOptions = RequestOptions()) throws -> Report {
        try Exchange(self, nil, request: &request, options: options).report ?? Report()
    }
}
