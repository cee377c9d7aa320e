// The session that really sends, with the configuration that the host had without us.

import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

final class Upstream: Sendable {
    private let session: URLSession
    private let calls = Calls()

    init(_ configuration: URLSessionConfiguration) {
        // A server's list of loaded models must be fresh. And with a cache, an early `cancel` may crash Linux's Foundation.
        configuration.urlCache = nil
        session = URLSession(configuration: configuration, delegate: calls, delegateQueue: nil)
    }

    /// Returns with the response's head. The call is cancelled with the Swift task, or when its chunks are dropped.
    func fetch(_ request: URLRequest, for recipient: Recipient, isOwn: Bool = false) async throws -> (Chunks, URLResponse) {
        try Task.checkCancellation()
        let task = session.dataTask(with: request)
        let (events, sink) = AsyncThrowingStream<Chunks.Event, any Error>.makeStream()
        calls[task] = Call(sink: sink, recipient: recipient, isOwn: isOwn)
        // On Linux all sessions share a queue. `stopLoading` runs on it, and `cancel` would wait for it.
        sink.onTermination = { if case .cancelled = $0 { DispatchQueue.global().async { task.cancel() } } }
        task.resume()
        let chunks = Chunks(events)
        return (chunks, try await chunks.head())
    }

    /// For a call of the library's own.
    func fetchWhole(_ request: URLRequest, for recipient: Recipient) async throws -> (Data, URLResponse) {
        let (chunks, response) = try await fetch(request, for: recipient, isOwn: true)
        var whole = Data()
        while let chunk = try await chunks.next() { whole += chunk }
        return (whole, response)
    }
}

private struct Call {
    let sink: AsyncThrowingStream<Chunks.Event, any Error>.Continuation
    let recipient: Recipient
    let isOwn: Bool
}

/// Hands each task's events to its reader, and its questions to the host's session.
///
/// The handlers are not `@Sendable`, since then these methods would not match those of Swift 5.9's Foundation.
private final class Calls: NSObject, URLSessionDataDelegate, @unchecked Sendable {
    private let lock = NSLock()
    private var byTask: [Int: Call] = [:]

    subscript(task: URLSessionTask) -> Call? {
        get {
            lock.lock()
            defer { lock.unlock() }
            return byTask[task.taskIdentifier]
        }
        set {
            lock.lock()
            defer { lock.unlock() }
            byTask[task.taskIdentifier] = newValue
        }
    }

    func urlSession(
        _ session: URLSession, dataTask: URLSessionDataTask, didReceive response: URLResponse,
        completionHandler: @escaping (URLSession.ResponseDisposition) -> Void
    ) {
        self[dataTask]?.sink.yield(.head(response))
        completionHandler(.allow)
    }

    func urlSession(_ session: URLSession, dataTask: URLSessionDataTask, didReceive data: Data) {
        self[dataTask]?.sink.yield(.data(data))
    }

    func urlSession(_ session: URLSession, task: URLSessionTask, didCompleteWithError error: (any Error)?) {
        self[task]?.sink.finish(throwing: error)
        self[task] = nil
    }

    func urlSession(
        _ session: URLSession, task: URLSessionTask, willPerformHTTPRedirection response: HTTPURLResponse,
        newRequest: URLRequest, completionHandler: @escaping (URLRequest?) -> Void
    ) {
        guard let call = self[task] else { return completionHandler(nil) }
        if let linux = call.recipient.linux { return linux.ask(whetherToFollow: newRequest, response, completionHandler) }
        // The host's session decides, and follows. It knows nothing of our own calls, so those stay with their server.
        if call.isOwn { return completionHandler(newRequest.url?.host == response.url?.host ? newRequest : nil) }
        call.sink.yield(.redirect(newRequest))
        completionHandler(nil)
    }

    /// Without this, a host that pins certificates would no longer do so.
    func urlSession(
        _ session: URLSession, task: URLSessionTask, didReceive challenge: URLAuthenticationChallenge,
        completionHandler: @escaping (URLSession.AuthChallengeDisposition, URLCredential?) -> Void
    ) {
        guard let call = self[task] else { return completionHandler(.cancelAuthenticationChallenge, nil) }
        guard call.recipient.linux != nil else { return call.recipient.ask(challenge, completionHandler) }
        // On Linux a challenge follows a whole response, from which the host's session makes its own.
        call.sink.finish()
        completionHandler(.cancelAuthenticationChallenge, nil)
    }
}
