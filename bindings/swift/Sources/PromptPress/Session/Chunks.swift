// A response as it comes.

import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// One task at a time may read it.
final class Chunks {
    enum Event: Sendable {
        /// The response that follows is a redirect, which asks for this request.
        case redirect(URLRequest)
        case head(URLResponse)
        case data(Data)
    }

    private(set) var redirect: URLRequest?
    private var events: AsyncThrowingStream<Event, any Error>.AsyncIterator?
    /// What `peek` has met. These come first.
    private var peeked = Data()
    private var failure: (any Error)?

    init(_ events: AsyncThrowingStream<Event, any Error>) {
        self.events = events.makeAsyncIterator()
    }

    init(whole: Data) {
        peeked = whole
    }

    func head() async throws -> URLResponse {
        while let event = try await nextEvent() {
            if case .head(let response) = event { return response }
            if case .redirect(let request) = event { redirect = request }
        }
        throw URLError(.badServerResponse)
    }

    func next() async throws -> Data? {
        if !peeked.isEmpty {
            defer { peeked = Data() }
            return peeked
        }
        if let failure { throw failure }
        return try await nextData()
    }

    /// The body's first line, or all of it, as far as it can be read. `next` gives it again.
    func peek(firstLine: Bool, limit: Int) async -> Data {
        do {
            while peeked.count < limit, let chunk = try await nextData() {
                peeked += chunk
                if firstLine, let end = chunk.firstIndex(of: UInt8(ascii: "\n")) {
                    return peeked.dropLast(chunk.endIndex - end - 1)
                }
            }
        } catch {
            failure = error
        }
        return peeked
    }

    private func nextData() async throws -> Data? {
        while let event = try await nextEvent() {
            if case .data(let chunk) = event { return chunk }
        }
        return nil
    }

    private func nextEvent() async throws -> Event? {
        let event = try await events?.next()
        // A stream answers a cancellation by ending as if it were whole.
        try Task.checkCancellation()
        return event
    }
}
