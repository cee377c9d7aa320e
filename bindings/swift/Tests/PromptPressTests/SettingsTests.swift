import Foundation
import PromptPress
import XCTest

final class SettingsTests: XCTestCase {
    func testTheyHaveEveryKeyOfTheLibrary() throws {
        var all = PromptPressSettings(
            profile: .lean, keepShape: true, leaveTools: ["a"], compactTools: ["b"], server: .ollama, growWindow: 2,
            watchCache: true)
        all.markCache = true
        all.failOnCut = true
        all.foldMessages = .auto
        (all.modelProfiles, all.schemaProfile, all.resultProfile) = (["a*": .dense2, "b": .classic], .safe, .dense2)
        (all.rules, all.routes, all.window) = (["comments": false], ["/ask": "cohere"], 1)
        (all.compactUnknownCalls, all.dryRun, all.refuseOversize, all.askForUsage, all.preventCut) = (true, true, true, true, true)
        all.limits = .init(minResultBytes: 0, maxResultBytes: 2, maxDescriptionChars: 3, maxBodyBytes: 4, maxAnchorBytes: 5)
        _ = try (Rewriter(all), Detector(all))

        let json = try JSONEncoder().encode(all)
        XCTAssertEqual(try JSONDecoder().decode(PromptPressSettings.self, from: json), all)
        for wrong in [#"{"x":1}"#, #"{"limits":{"x":1}}"#] {
            XCTAssertThrowsError(try Rewriter(settings: wrong)) { error in
                for key in "\(error)".filter({ $0 != "`" }).components(separatedBy: "expected one of ")[1].components(separatedBy: ", ") {
                    XCTAssert(String(decoding: json, as: UTF8.self).contains(#""\#(key)":"#), key)
                }
            }
        }
        XCTAssertThrowsError(try Rewriter(.init(profile: .init(rawValue: "tiny"))))
    }

    func testAResultThatIsLeftAloneHasItsReason() throws {
        let rewriter = try Rewriter(.init(profile: .lean, keepShape: true, leaveTools: ["sql_*"], compactTools: ["read_order"]))
        let results = ["get", "read_order", "read_file", "sql_run"].map { rewriter.compaction(of: "[ 1 ]", tool: $0) }
        XCTAssertEqual(results.map(\.text), ["[1]", "[1]", "[ 1 ]", "[ 1 ]"])
        XCTAssertEqual(results.map(\.passedOver), [nil, nil, .fileCall, .excluded])
        XCTAssertEqual(Rewriter.classic.compaction(of: "[ 1 ]").passedOver, .tooSmall)
    }

    func testARemovedRuleGivesAWarning() throws {
        XCTAssertEqual(try Rewriter(settings: #"{"rules":{"long_rules":false}}"#).warning?.contains("`long_rules`"), true)
        XCTAssertNil(try Rewriter(settings: #"{"profile":"dense"}"#).warning)
    }

    /// The table in docs/swift.md.
    func testWhereClassicAndFoundationDisagreeOnWhatJSONIs() {
        for (last, isJSONToUs) in [("1,", false), (#""\ud800""#, true), ("1e999", true)] {
            let text = "[" + String(repeating: "1, ", count: 100) + last + "]"
            XCTAssertEqual(Rewriter.classic.compact(text) != text, isJSONToUs, last)
            XCTAssertEqual((try? JSONSerialization.jsonObject(with: Data(text.utf8))) == nil, isJSONToUs, last)
        }
    }
}
