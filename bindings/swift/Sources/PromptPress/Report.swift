/// What was done to one request. Sizes are bytes of the body. It holds no prompt text.
public struct Report: Sendable, Equatable, Codable {
    /// The figures for one kind of item.
    public struct Tally: Sendable, Equatable, Codable {
        public internal(set) var count = 0
        public internal(set) var changed = 0
        public internal(set) var bytesBefore = 0
        public internal(set) var bytesAfter = 0

        enum CodingKeys: String, CodingKey {
            case count, changed, bytesBefore = "bytes_before", bytesAfter = "bytes_after"
        }
    }

    /// What was done so that a local model reads each `system` and `developer` message.
    public struct Repairs: Sendable, Equatable, Codable {
        /// How many messages at the start became one `system` message.
        public internal(set) var joined = 0
        /// How many later `developer` messages became `system` messages.
        public internal(set) var renamed = 0
        /// How many messages were moved into a user message or a tool result.
        public internal(set) var folded = 0
        /// Whether Claude Code's billing line was dropped.
        public internal(set) var billingLine = false

        enum CodingKeys: String, CodingKey {
            case joined, renamed, folded, billingLine = "billing_line"
        }
    }

    public internal(set) var format: String?
    public internal(set) var model: String?
    public internal(set) var tag: String?
    public internal(set) var dryRun = false
    public internal(set) var changed = false
    /// Why the whole request was passed over, if it was.
    public internal(set) var skipped: String?
    public internal(set) var bytesBefore = 0
    public internal(set) var bytesAfter = 0
    public internal(set) var schemas = Tally()
    public internal(set) var results = Tally()
    /// How many items were passed over, by reason.
    public internal(set) var passedOver: [String: Int] = [:]
    /// Under the setting `mark_cache`.
    public internal(set) var markersAdded = 0
    /// Under the setting `fold_messages`. It is known once `Watch.send` has asked the server.
    public internal(set) var repaired = Repairs()
    /// Why this is the request's second body, if the server refused the first.
    public internal(set) var resent: String?

    enum CodingKeys: String, CodingKey {
        case format, model, tag, changed, skipped, schemas, results, repaired, resent
        case markersAdded = "markers_added"
        case dryRun = "dry_run", bytesBefore = "bytes_before", bytesAfter = "bytes_after", passedOver = "passed_over"
    }
}

/// The judgement on one exchange. Sizes are tokens.
public struct Verdict: Sendable, Equatable, Codable {
    /// What became of the prompt. Later releases may add more.
    public struct Outcome: RawRepresentable, Sendable, Hashable, Codable {
        public let rawValue: String

        public init(rawValue: String) {
            self.rawValue = rawValue
        }

        /// A cut is proven.
        public static let cut = Outcome(rawValue: "cut")
        /// A cut is likely.
        public static let suspected = Outcome(rawValue: "suspected")
        /// The server refused the prompt as too long.
        public static let overflow = Outcome(rawValue: "overflow")
        public static let clear = Outcome(rawValue: "clear")
        public static let unknown = Outcome(rawValue: "unknown")
    }

    /// What became of a request in the provider's prompt cache.
    public struct Cache: Sendable, Equatable, Codable {
        /// `new`, `kept` or `changed`.
        public let prefix: String
        /// The first difference, such as `tools[1]`.
        public let changedAt: String?
        public let cached: Int?
        public let written: Int?
        /// Why far fewer were read than could have been, if so.
        public let miss: String?
        public let lost: Int?
        public let message: String

        enum CodingKeys: String, CodingKey {
            case prefix, changedAt = "changed_at", cached, written, miss, lost, message
        }
    }

    public let outcome: Outcome
    /// The bound, the evidence, or why there is no telling.
    public let reason: String?
    /// The prompt's size as the response states it.
    public let processed: Int?
    /// A lower bound of what the request held.
    public let held: Int
    /// The size as predicted, or as an overflow states it.
    public let expected: Int?
    public let window: Int?
    public let format: String?
    public let model: String?
    public let tag: String?
    /// What happened, and what to change.
    public let message: String
    /// The part that the template likely left out, for the reason `omitted`.
    public let omitted: String?
    /// Protection that is missing, and the cure. A detector tells each once.
    public let notice: String?
    /// With the setting `watch_cache`.
    public let cache: Cache?

    enum CodingKeys: String, CodingKey {
        case outcome = "verdict", reason, processed, held, expected, window, format, model, tag, message, omitted, notice, cache
    }
}
