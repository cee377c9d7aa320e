// What a session calls.

import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// `Key` only tells one transport's class from another's.
final class PromptPressURLProtocol<Key>: URLProtocol {
    private var loading: (task: Task<Void, Never>, recipient: Recipient)?

    override class func canInit(with request: URLRequest) -> Bool {
        // On Linux, an upload task's body is not in its request, and so out of our reach.
        let hasBody = request.httpBody != nil || request.httpBodyStream != nil
        return hasBody && Transports.shared[self]?.admits(request) == true
    }

    override class func canonicalRequest(for request: URLRequest) -> URLRequest {
        request
    }

    override func startLoading() {
        guard loading == nil, let transport = Transports.shared[Self.self] else { return }
        let (request, recipient) = (request, Recipient(of: self))
        // Linux's Foundation may start a task that is cancelled already.
        if recipient.linux?.hasEnded == true { return }
        loading = (Task { await transport.load(request, for: recipient) }, recipient)
    }

    override func stopLoading() {
        // Linux's Foundation also calls this to suspend a task, and then starts it anew. That must not send it twice.
        if loading?.recipient.linux?.hasEnded == false { return }
        loading?.recipient.stop()
        loading?.task.cancel()
    }
}
