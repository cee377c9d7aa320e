// The host's session, to which a protocol gives its response.

import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// Calls the protocol's client on the thread or queue that started it, until it is stopped. Only there is its state touched.
final class Recipient: @unchecked Sendable {
    /// `nil` for Apple's Foundation.
    let linux: LinuxTask?
    private let schedule: (@escaping @Sendable () -> Void) -> Void
    /// `nil` once it is stopped or finished.
    private var urlProtocol: URLProtocol?
    private var held = Data()

    /// Call it from `startLoading`.
    init(of urlProtocol: URLProtocol) {
        self.urlProtocol = urlProtocol
        #if canImport(FoundationNetworking)
            linux = urlProtocol.task.map(LinuxTask.init)
        #else
            linux = nil
        #endif
        if let queue = linux?.queue {
            schedule = { queue.async(execute: $0) }
            return
        }
        let (loop, modes) = (RunLoop.current, [.default, RunLoop.current.currentMode ?? .default] as [RunLoop.Mode])
        schedule = { block in
            loop.perform(inModes: modes, block: block)
            #if canImport(Darwin)
                CFRunLoopWakeUp(loop.getCFRunLoop())
            #endif
        }
    }

    /// Call it from `stopLoading`.
    func stop() {
        urlProtocol = nil
    }

    /// Linux's Foundation crashes at the end of a download that a protocol like this has made.
    func checkTask() throws {
        if linux?.isDownload == true {
            throw PromptPressError(kind: .notADataTask, description: "on Linux, call a model with a data task, and not a download task")
        }
    }

    func receive(_ response: URLResponse) {
        call { $0.urlProtocol($1, didReceive: response, cacheStoragePolicy: .notAllowed) }
    }

    func receive(_ chunk: Data) {
        if chunk.isEmpty { return }
        call { [self] client, urlProtocol in
            if linux?.takesChunks == false { held += chunk } else { client.urlProtocol(urlProtocol, didLoad: chunk) }
        }
    }

    /// The response follows too, for a session that does not follow the redirect.
    func redirect(to request: URLRequest, after response: URLResponse) {
        call { $0.urlProtocol($1, wasRedirectedTo: request, redirectResponse: response) }
    }

    func ask(_ challenge: URLAuthenticationChallenge, _ answer: @escaping ChallengeSender.Answer) {
        let forwarded = URLAuthenticationChallenge(authenticationChallenge: challenge, sender: ChallengeSender(answer))
        call { $0.urlProtocol($1, didReceive: forwarded) }
    }

    func finish(_ failure: (any Error)?) {
        call { [self] client, urlProtocol in
            stop()
            if let failure { return client.urlProtocol(urlProtocol, didFailWithError: failure) }
            if !held.isEmpty { client.urlProtocol(urlProtocol, didLoad: held) }
            held = Data()
            client.urlProtocolDidFinishLoading(urlProtocol)
        }
    }

    private func call(_ body: @escaping @Sendable (any URLProtocolClient, URLProtocol) -> Void) {
        schedule { [self] in
            if linux?.hasEnded != true, let urlProtocol, let client = urlProtocol.client { body(client, urlProtocol) }
        }
    }
}

/// Takes the host's answer to a challenge.
final class ChallengeSender: NSObject, URLAuthenticationChallengeSender, @unchecked Sendable {
    typealias Answer = (URLSession.AuthChallengeDisposition, URLCredential?) -> Void

    private let answer: Answer

    init(_ answer: @escaping Answer) {
        self.answer = answer
    }

    func use(_ credential: URLCredential, for challenge: URLAuthenticationChallenge) {
        answer(.useCredential, credential)
    }

    func continueWithoutCredential(for challenge: URLAuthenticationChallenge) {
        answer(.useCredential, nil)
    }

    func cancel(_ challenge: URLAuthenticationChallenge) {
        answer(.cancelAuthenticationChallenge, nil)
    }

    func performDefaultHandling(for challenge: URLAuthenticationChallenge) {
        answer(.performDefaultHandling, nil)
    }

    func rejectProtectionSpaceAndContinue(with challenge: URLAuthenticationChallenge) {
        answer(.rejectProtectionSpace, nil)
    }
}
