// Watching a response as it is iterated.

import Foundation

private let newline = UInt8(ascii: "\n")
/// A longer line goes to the library in pieces.
private let mostUnfedBytes = 4096

extension Watch {
    /// Passes on a response's bytes, as from `URLSession.bytes(for:)`, and watches them. Call `receive` first. When the
    /// loop over them has ended, in whatever way, `verdict` is there.
    public func bytes<Base: AsyncSequence>(_ base: Base) -> WatchedBytes<Base> where Base.Element == UInt8 {
        WatchedBytes(base: base, watch: self)
    }

    /// The same for lines without their ends, as from `bytes.lines`, which leaves out the empty lines between events.
    /// So each `data:` line counts as a whole event.
    public func lines<Base: AsyncSequence>(_ base: Base) -> WatchedLines<Base> where Base.Element == String {
        WatchedLines(base: base, watch: self)
    }
}

/// One pass over a response. It lives as long as its iterator, so it knows when a loop was left early.
private final class Reading {
    let watch: Watch
    /// Bytes that the library has not seen yet.
    var unfed: [UInt8] = []
    var isAtLineEnd = false
    private(set) var hasEnded = false

    init(_ watch: Watch) {
        self.watch = watch
    }

    func flush() -> Data {
        isAtLineEnd = unfed.last == newline
        defer { unfed.removeAll(keepingCapacity: true) }
        return watch.feed(Data(unfed))
    }

    /// Gives the last bytes to pass on.
    func end(error: (any Error)? = nil) -> Data {
        // Some sequences answer a cancellation by ending as if they were whole.
        if Task.isCancelled || error is CancellationError || (error as? URLError)?.code == .cancelled {
            abandon()
            return Data()
        }
        hasEnded = true
        return flush() + watch.finish(failed: error != nil).rest
    }

    private func abandon() {
        hasEnded = true
        // Readers stop at the last event's line, before the empty one that ends it.
        if unfed.isEmpty && isAtLineEnd { watch.feed(Data([newline])) }
        watch.abandon()
    }

    deinit {
        if !hasEnded { abandon() }
    }
}

/// A response's bytes under watch. Iterate it once.
public struct WatchedBytes<Base: AsyncSequence>: AsyncSequence where Base.Element == UInt8 {
    public typealias Element = UInt8

    let base: Base
    let watch: Watch

    public func makeAsyncIterator() -> AsyncIterator {
        AsyncIterator(base: base.makeAsyncIterator(), reading: Reading(watch), isEdited: watch.exchange.changesResponse)
    }

    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate var base: Base.AsyncIterator
        fileprivate let reading: Reading
        /// If it changes the response, the library says which bytes go on. Otherwise each does at once.
        fileprivate let isEdited: Bool
        fileprivate var edited = Data()

        public mutating func next() async throws -> UInt8? {
            while edited.isEmpty && !reading.hasEnded {
                let byte: UInt8?
                do {
                    byte = try await base.next()
                } catch {
                    _ = reading.end(error: error)
                    throw error
                }
                var passed = Data()
                if let byte {
                    reading.unfed.append(byte)
                    if byte == newline || reading.unfed.count == mostUnfedBytes { passed = reading.flush() }
                } else {
                    passed = reading.end()
                }
                guard isEdited else { return byte }
                edited = passed
            }
            return edited.popFirst()
        }
    }
}

/// A response's lines under watch. Iterate it once.
public struct WatchedLines<Base: AsyncSequence>: AsyncSequence where Base.Element == String {
    public typealias Element = String

    let base: Base
    let watch: Watch

    public func makeAsyncIterator() -> AsyncIterator {
        AsyncIterator(base: base.makeAsyncIterator(), reading: Reading(watch), isEdited: watch.exchange.changesResponse)
    }

    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate var base: Base.AsyncIterator
        fileprivate let reading: Reading
        fileprivate let isEdited: Bool
        fileprivate var edited: ArraySlice<String> = []

        public mutating func next() async throws -> String? {
            while edited.isEmpty && !reading.hasEnded {
                let line: String?
                do {
                    line = try await base.next()
                } catch {
                    _ = reading.end(error: error)
                    throw error
                }
                let passed = line.map { reading.watch.feed(Data(($0 + ($0.hasPrefix("data:") ? "\n\n" : "\n")).utf8)) } ?? reading.end()
                guard isEdited, line?.isEmpty != true else { return line }
                edited = passed.split(separator: newline).map { String(decoding: $0, as: UTF8.self) }[...]
            }
            return edited.popFirst()
        }
    }
}

extension WatchedBytes: Sendable where Base: Sendable {}
extension WatchedLines: Sendable where Base: Sendable {}
