// What a protocol must know of a task in Linux's Foundation, which tells it only by reflection.
//
// That Foundation keeps only the last chunk for a completion handler, takes calls safely only on a private queue, and
// crashes if it is told of a redirect. Where reflection finds nothing, the response comes in one piece.

import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

struct LinuxTask: @unchecked Sendable {
    let queue: DispatchQueue
    /// A delegate gets the response, and no completion handler.
    let takesChunks: Bool
    private let task: URLSessionTask
    private let session: URLSession?
    private let delegate: (any URLSessionTaskDelegate)?

    /// Call it from `startLoading`, which runs on the queue that guards what is read here.
    init(_ task: URLSessionTask) {
        self.task = task
        queue = member("workQueue", of: task) as? DispatchQueue ?? DispatchQueue(label: "promptpress")
        session = member("session", of: task) as? URLSession
        // Before Swift 6, a task has no `delegate`.
        delegate = (member("_taskDelegate", of: task) as? any URLSessionTaskDelegate) ?? (session?.delegate as? any URLSessionTaskDelegate)
        let behaviours = member("behaviours", of: member("taskRegistry", of: session)) as? [Int: Any]
        takesChunks = behaviours?[task.taskIdentifier].map { "\($0)" } == "callDelegate"
    }

    /// From then on, a call about the task may crash Foundation.
    var hasEnded: Bool { task.state == .canceling || task.state == .completed }
    var isDownload: Bool { task is URLSessionDownloadTask }

    /// As without us, the delegate decides, if there is one.
    func ask(whetherToFollow request: URLRequest, _ response: HTTPURLResponse, _ answer: @escaping (URLRequest?) -> Void) {
        #if canImport(FoundationNetworking)
            if let session, delegate != nil {
                let handler = RedirectHandler(call: answer)
                return session.delegateQueue.addOperation {
                    delegate?.urlSession(session, task: task, willPerformHTTPRedirection: response, newRequest: request) { handler.call($0) }
                }
            }
        #endif
        answer(request)
    }
}

/// Foundation lets any thread call it.
private struct RedirectHandler: @unchecked Sendable {
    let call: (URLRequest?) -> Void
}

private func member(_ name: String, of object: Any?) -> Any? {
    let mirrors = object.map { sequence(first: Mirror(reflecting: $0)) { $0.superclassMirror } }
    return mirrors?.lazy.compactMap { $0.descendant(name) }.first
}
