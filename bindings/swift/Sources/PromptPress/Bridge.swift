// Lending bytes to the C library, and taking its answers.

import CPromptPress
import Foundation

/// The version of the library that is linked.
public var libraryVersion: String { String(promptpress_version()) }

/// Why a call failed. Later releases may add kinds.
public struct PromptPressError: Error, Sendable, Equatable, CustomStringConvertible, LocalizedError {
    /// The kind of failure.
    public struct Kind: Sendable, Hashable {
        let status: Int32

        /// The settings are wrong.
        public static let invalidSettings = Kind(status: PROMPTPRESS_INVALID_SETTINGS)
        /// A schema is not JSON.
        public static let invalidJSON = Kind(status: PROMPTPRESS_INVALID_JSON)
        /// Data is not UTF-8.
        public static let invalidUTF8 = Kind(status: PROMPTPRESS_INVALID_UTF8)
        /// The body is over the limit, and the settings say `refuse_oversize`.
        public static let refused = Kind(status: PROMPTPRESS_REFUSED)
        /// No window holds the prompt: none under `grow_window`, or not llama-server's.
        public static let tooLong = Kind(status: -1)
        /// The server answered a streamed request with an error.
        public static let serverError = Kind(status: -2)
        /// Embeddings were asked for as a stream of bytes. Under `grow_window` they come only as `Data`.
        public static let notAStream = Kind(status: -3)
        /// On Linux, a session with promptpress was asked for a model's response as a download.
        public static let notADataTask = Kind(status: -4)
    }

    public let kind: Kind
    /// What is wrong, and where.
    public let description: String
    public var errorDescription: String? { description }
}

func check(_ status: promptpress_status, _ detail: promptpress_buffer = promptpress_buffer()) throws {
    if status != PROMPTPRESS_OK {
        let description = detail.takeString() ?? String(promptpress_status_message(status))
        throw PromptPressError(kind: .init(status: status), description: description)
    }
}

/// Bytes on loan for one call.
typealias Loan = UnsafeBufferPointer<UInt8>

extension String {
    init(_ text: promptpress_text) {
        self.init(decoding: Loan(start: text.data, count: text.len), as: UTF8.self)
    }

    func lend<Result>(_ body: (Loan) throws -> Result) rethrows -> Result {
        var contiguous = self
        return try contiguous.withUTF8(body)
    }
}

extension Data {
    func lend<Result>(_ body: (Loan) throws -> Result) rethrows -> Result {
        try withUnsafeBytes { try body($0.bindMemory(to: UInt8.self)) }
    }
}

/// Lends several strings at once.
func lend<Result>(_ texts: [String], held: [Loan] = [], _ body: ([Loan]) throws -> Result) rethrows -> Result {
    if held.count == texts.count { return try body(held) }
    return try texts[held.count].lend { try lend(texts, held: held + [$0], body) }
}

// Each of these frees the buffer, and gives nil if there was none.
extension promptpress_buffer {
    func takeData() -> Data? {
        defer { promptpress_buffer_free(self) }
        return data.map { Data(bytes: $0, count: len) }
    }

    func takeString() -> String? {
        defer { promptpress_buffer_free(self) }
        return data.map { String(decoding: Loan(start: $0, count: len), as: UTF8.self) }
    }

    func takeJSON<Value: Decodable>() -> Value? {
        takeData().flatMap { try? JSONDecoder().decode(Value.self, from: $0) }
    }
}
