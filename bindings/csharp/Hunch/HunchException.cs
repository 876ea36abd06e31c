#nullable enable
using System;

namespace Hunch
{
    /// <summary>A call failed. The message names the cause, and the objects are still usable.</summary>
    public sealed class HunchException : Exception
    {
        internal HunchException(ErrorCode code, string message) : base(message) => Code = code;

        /// <summary>The kind of failure.</summary>
        public ErrorCode Code { get; }
    }
}
