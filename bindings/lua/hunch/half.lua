-- Numbers to and from the bits of 16-bit floats.

local function codec(mantissaBits, bias)
  local unit, top = 2 ^ mantissaBits, 2 * bias + 1
  local function encode(number)
    local sign = (number < 0 or 1 / number < 0) and 0x8000 or 0
    number = math.abs(number)
    if number ~= number then return top * unit + unit / 2 end
    if number == 0 or number == math.huge then return sign + (number == 0 and 0 or top * unit) end
    local exponent = math.max(select(2, math.frexp(number)) - 1, 1 - bias)
    local exact = math.ldexp(number, mantissaBits - exponent)
    local rounded = math.floor(exact + 0.5)
    if rounded - exact == 0.5 then rounded = rounded - rounded % 2 end -- a tie goes to the even one
    return sign + math.min((exponent + bias - 1) * unit + rounded, top * unit)
  end
  local function decode(bits)
    local sign, exponent, mantissa = bits >= 0x8000 and -1 or 1, math.floor(bits % 0x8000 / unit), bits % unit
    if exponent == top then return mantissa == 0 and sign * math.huge or 0 / 0 end
    if exponent == 0 then return sign * math.ldexp(mantissa, 1 - bias - mantissaBits) end
    return sign * math.ldexp(unit + mantissa, exponent - bias - mantissaBits)
  end
  return { encode = encode, decode = decode }
end

return { float16 = codec(10, 15), bfloat16 = codec(7, 127) }
