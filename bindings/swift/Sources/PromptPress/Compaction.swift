extension Rewriter {
    /// A tool result after compaction.
    public struct Compaction: Sendable, Equatable {
        public let text: String
        /// Why it was left alone. It is nil if the rules were applied, whether or not they changed anything.
        public let passedOver: Reason?
    }

    /// Why a result was left alone. Later releases may add more.
    public struct Reason: RawRepresentable, Sendable, Hashable, Codable {
        public let rawValue: String

        public init(rawValue: String) {
            self.rawValue = rawValue
        }

        /// `PROMPTPRESS_DISABLE` is set.
        public static let disabled = Reason(rawValue: "disabled")
        /// `leaveTools` names the tool.
        public static let excluded = Reason(rawValue: "excluded")
        /// The call reads a file, whose text an edit may quote.
        public static let fileCall = Reason(rawValue: "file_call")
        /// The call runs a program whose output may be under test.
        public static let programOutput = Reason(rawValue: "program_output")
        /// The text looks like a file's, or like a diff.
        public static let fileText = Reason(rawValue: "file_text")
        public static let tooLarge = Reason(rawValue: "too_large")
        public static let tooSmall = Reason(rawValue: "too_small")
        public static let tooDeep = Reason(rawValue: "too_deep")
    }
}
