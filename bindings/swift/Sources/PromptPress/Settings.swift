import Foundation

/// Chooses what is rewritten, and describes the server. What is nil keeps its default. In a pattern, `*` stands for
/// any characters. Keep the settings for a whole conversation, or its prefix changes.
///
/// It encodes to, and decodes from, the JSON that the command line and the other languages take.
public struct PromptPressSettings: Sendable, Equatable, Codable {
    /// A named set of rules. Later releases may add more.
    public struct Profile: RawRepresentable, Sendable, Hashable, Codable {
        public let rawValue: String

        public init(rawValue: String) {
            self.rawValue = rawValue
        }

        /// The same JSON values and words. The default.
        public static let safe = Profile(rawValue: "safe")
        /// Only what carries no fact goes.
        public static let lean = Profile(rawValue: "lean")
        /// Every fact stays, in a notation. For models that pass the quiz.
        public static let dense2 = Profile(rawValue: "dense-2")
        /// What existing hosts do. It is lossy.
        public static let classic = Profile(rawValue: "classic")
    }

    /// The kind of server behind a route that looks like anyone's.
    public struct Server: RawRepresentable, Sendable, Hashable, Codable {
        public let rawValue: String

        public init(rawValue: String) {
            self.rawValue = rawValue
        }

        public static let generic = Server(rawValue: "generic")
        public static let ollama = Server(rawValue: "ollama")
        public static let llamaServer = Server(rawValue: "llama-server")
    }

    /// When to repair the `system` and `developer` messages that a chat template may drop, refuse or move.
    public struct FoldMessages: RawRepresentable, Sendable, Hashable, Codable {
        public let rawValue: String

        public init(rawValue: String) {
            self.rawValue = rawValue
        }

        /// Where Ollama or llama-server shows that its template would. Send through `Watch.send`.
        public static let auto = FoldMessages(rawValue: "auto")
        /// For any server, without testing its template.
        public static let always = FoldMessages(rawValue: "always")
        public static let never = FoldMessages(rawValue: "never")
    }

    /// These replace the profile's own.
    public struct Limits: Sendable, Equatable, Codable {
        public var minResultBytes: Int?
        public var maxResultBytes: Int?
        public var maxDescriptionChars: Int?
        public var maxBodyBytes: Int?
        public var maxAnchorBytes: Int?

        public init(
            minResultBytes: Int? = nil, maxResultBytes: Int? = nil, maxDescriptionChars: Int? = nil,
            maxBodyBytes: Int? = nil, maxAnchorBytes: Int? = nil
        ) {
            (self.minResultBytes, self.maxResultBytes) = (minResultBytes, maxResultBytes)
            (self.maxDescriptionChars, self.maxBodyBytes) = (maxDescriptionChars, maxBodyBytes)
            self.maxAnchorBytes = maxAnchorBytes
        }

        enum CodingKeys: String, CodingKey {
            case minResultBytes = "min_result_bytes", maxResultBytes = "max_result_bytes"
            case maxDescriptionChars = "max_description_chars"
            case maxBodyBytes = "max_body_bytes", maxAnchorBytes = "max_anchor_bytes"
        }
    }

    public var profile: Profile?
    /// By a pattern of the model's name. The longest that matches counts.
    public var modelProfiles: [String: Profile]?
    public var schemaProfile: Profile?
    public var resultProfile: Profile?
    /// A result that is JSON stays JSON, with the same keys and types.
    public var keepShape: Bool?
    /// Switches rules by name, whatever the profile says.
    public var rules: [String: Bool]?
    public var limits: Limits?
    /// Patterns of tools whose schemas and results stay as they are.
    public var leaveTools: [String]?
    /// Patterns of tools whose results are compacted even if they seem to be file text.
    public var compactTools: [String]?
    public var compactUnknownCalls: Bool?
    /// Patterns of paths, each with its format.
    public var routes: [String: String]?
    public var dryRun: Bool?
    public var refuseOversize: Bool?
    public var server: Server?
    /// The server's context window, in tokens.
    public var window: Int?
    public var askForUsage: Bool?
    public var preventCut: Bool?
    /// The largest window that a request to Ollama may be given.
    public var growWindow: Int?
    /// The default is `auto` with `growWindow` or `preventCut`, and else `never`.
    public var foldMessages: FoldMessages?
    /// Gives each verdict a `cache`.
    public var watchCache: Bool?
    /// Adds the cache markers that Claude needs. It changes the bill.
    public var markCache: Bool?
    /// Answers a proven cut with the API's own error. `Watch.send` then throws `tooLong`, and a stream ends with the error.
    public var failOnCut: Bool?

    /// Takes the settings that most hosts need. Set the others afterwards.
    public init(
        profile: Profile? = nil, keepShape: Bool? = nil, leaveTools: [String]? = nil, compactTools: [String]? = nil,
        server: Server? = nil, growWindow: Int? = nil, watchCache: Bool? = nil
    ) {
        (self.profile, self.keepShape, self.leaveTools, self.compactTools) = (profile, keepShape, leaveTools, compactTools)
        (self.server, self.growWindow, self.watchCache) = (server, growWindow, watchCache)
    }

    enum CodingKeys: String, CodingKey {
        case profile, rules, limits, routes, server, window
        case modelProfiles = "model_profiles", schemaProfile = "schema_profile", resultProfile = "result_profile"
        case keepShape = "keep_shape", leaveTools = "leave_tools", compactTools = "compact_tools"
        case compactUnknownCalls = "compact_unknown_calls", dryRun = "dry_run", refuseOversize = "refuse_oversize"
        case askForUsage = "ask_for_usage", preventCut = "prevent_cut", growWindow = "grow_window"
        case foldMessages = "fold_messages"
        case watchCache = "watch_cache", markCache = "mark_cache", failOnCut = "fail_on_cut"
    }

    var json: String {
        get throws { String(decoding: try JSONEncoder().encode(self), as: UTF8.self) }
    }
}
